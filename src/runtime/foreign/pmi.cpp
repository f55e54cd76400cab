// A request and its reply are each a line of words such as "cmd=get key=name".
#include "runtime/foreign/pmi.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/raw_bytes.hpp"
#include "os/system.hpp"
#include "runtime/foreign/process_mapping.hpp"

namespace chorus {
namespace {

constexpr std::size_t longest_reply = 4 * KiB;

/// Slurm does not hold its mapping to the limit for values, and may write a block for every host.
constexpr std::size_t longest_mapping = 64 * MiB;

/// Slurm reads 1024 bytes a line, although it allows values of that length.
constexpr std::int64_t longest_value = 512;

/// Ends each part of a value but the last, which ends with a full stop.
constexpr char to_be_continued = '-';

/// Hydra and Slurm drop what they have not passed on when they hear of an abort, which would lose its reason.
void let_output_drain() {
    const auto unread = [](int stream) {
        int bytes = 0;
        return isatty(stream) == 0 && lseek(stream, 0, SEEK_CUR) < 0 && ioctl(stream, FIONREAD, &bytes) == 0 &&
               bytes > 0;
    };
    for (int tries = 0; tries < 100 && (unread(STDOUT_FILENO) || unread(STDERR_FILENO)); ++tries) usleep(10'000);
}

class Reply {
public:
    explicit Reply(std::string line) : line_(std::move(line)) {}

    [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const {
        for (const std::string_view word : split(line_, ' ')) {
            if (word.starts_with(key) && word.substr(key.size()).starts_with('=')) return word.substr(key.size() + 1);
        }
        return std::nullopt;
    }

    [[nodiscard]] std::string_view word(std::string_view key) const {
        if (!find(key)) refuse(text("which has no {}", key));
        return *find(key);
    }

    [[nodiscard]] std::int64_t number(std::string_view key, std::int64_t least) const {
        const std::int64_t value = parse_integer(word(key)).value_or(least - 1);
        if (value < least || !std::in_range<int>(value)) refuse(text("whose {} is out of range", key));
        return value;
    }

    [[noreturn]] void refuse(std::string_view fault) const {
        std::string shown = line_.substr(0, 120);
        std::ranges::replace_if(shown, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
        fail(Err::other, "the launcher answered over PMI with '{}', {}", shown, fault);
    }

private:
    std::string line_;
};

class Pmi final : public ProcessManager {
public:
    Pmi(Descriptor socket, Rank own_rank, int job_size) : socket_(std::move(socket)) {
        rank = own_rank;
        size = job_size;
        fcntl(*socket_, F_SETFD, FD_CLOEXEC);
        if (char byte = 0; recv(*socket_, &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 0) {
            fail(Err::other,
                 "the launcher has closed its PMI connection, as it does once a task has run one MPI program; to run "
                 "several, use mpiexec or srun --mpi=pmix");
        }
        ask("init pmi_version=1 pmi_subversion=1", "response_to_init");
        // A part has two digits a byte, a mark and the launcher's terminator.
        part_size_ = (std::min(ask("get_maxes", "maxes").number("vallen_max", 16), longest_value) - 2) / 2;
        store_ = ask("get_my_kvsname", "my_kvsname").word("kvsname");
        app_number = static_cast<int>(std::max<std::int64_t>(ask("get_appnum", "appnum").number("appnum", -1), 0));
    }

    void put(const std::string& key, std::string_view value) override {
        int part = 0;
        do {
            const std::string digits = to_hex(value.substr(0, part_size_));
            value.remove_prefix(digits.size() / 2);
            ask(text("put {} value={}{}", key_words(rank, key, part++), digits, value.empty() ? '.' : to_be_continued),
                "put_result");
        } while (!value.empty());
    }

    void fence() override { ask("barrier_in", "barrier_out"); }

    std::string get(Rank owner, const std::string& key) override {
        std::string value;
        for (int part = 0;; ++part) {
            const Reply reply = ask("get " + key_words(owner, key, part), "get_result");
            const std::string_view word = reply.word("value");
            const std::optional<std::string> bytes = from_hex(word.substr(0, word.size() - 1));
            if (word.empty() || !bytes) reply.refuse("which no rank has stored");
            value += *bytes;
            if (word.back() != to_be_continued) return value;
        }
    }

    std::optional<int> host() override {
        // Some releases of Slurm make up a mapping for this distribution.
        if (value_of_variable("SLURM_DISTRIBUTION").starts_with("arbitrary")) return std::nullopt;
        const Reply reply =
            request(text("get kvsname={} key=PMI_process_mapping", store_), "get_result", longest_mapping);
        return host_in_mapping(reply.find("value").value_or(""), rank);
    }

    void leave() override {
        // If the launcher has gone, there is nobody to tell.
        if (send("finalize")) static_cast<void>(read(*socket_, std::array<char, 128>{}.data(), 128) > 0);
        socket_ = {};
    }

    void abort(int status) override {
        let_output_drain();
        send(text("abort exitcode={}", status));
    }

private:
    [[nodiscard]] std::string key_words(Rank owner, std::string_view key, int part) const {
        return text("kvsname={} key=chorus-{}-{}-{}", store_, key, owner, part);
    }

    bool send(std::string_view command) {
        const std::string line = text("cmd={}\n", command);
        return ::send(*socket_, line.data(), line.size(), MSG_NOSIGNAL) == std::ssize(line);
    }

    Reply receive(std::size_t longest) {
        for (std::size_t searched = 0; input_.find('\n', searched) == std::string::npos;) {
            searched = input_.size();
            if (searched > longest) Reply(input_).refuse("which is too long");
            std::array<char, 1024> block{};
            const ssize_t size = read(*socket_, block.data(), block.size());
            if (size == 0) fail(Err::other, "the launcher has closed its PMI connection");
            if (size < 0 && errno != EINTR) fail_system("read from the launcher over PMI");
            if (size > 0) input_.append(block.data(), size);
        }
        const std::size_t end = input_.find('\n');
        Reply reply(input_.substr(0, end));
        input_.erase(0, end + 1);
        return reply;
    }

    /// The reply may be a refusal.
    Reply request(std::string_view command, std::string_view answer, std::size_t longest) {
        if (!send(command)) fail_system("write to the launcher over PMI");
        Reply reply = receive(longest);
        if (reply.word("cmd") != answer) reply.refuse(text("where {} was due", answer));
        return reply;
    }

    Reply ask(std::string_view command, std::string_view answer) {
        Reply reply = request(command, answer, longest_reply);
        if (reply.find("rc").value_or("0") != "0") reply.refuse("which is a refusal");
        return reply;
    }

    Descriptor socket_;
    std::string input_;
    std::string store_;
    std::size_t part_size_ = 0;
};

}  // namespace

std::unique_ptr<ProcessManager> connect_pmi(Descriptor socket, Rank rank, int size) {
    if (rank < 0 || rank >= size) fail(Err::other, "the launcher has set PMI_FD, but no valid PMI_RANK and PMI_SIZE");
    return std::make_unique<Pmi>(std::move(socket), rank, size);
}

}  // namespace chorus
