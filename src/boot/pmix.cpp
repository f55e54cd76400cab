#include "boot/pmix.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"

namespace chorus {
namespace {

// The little that we use of PMIx's standard binary interface. Declared here, it is in every build of Chorus, whether or
// not the machine that builds it has PMIx.
struct Process {
    std::array<char, 256> job;
    std::uint32_t rank;
};

struct Value {
    enum class Type : std::uint16_t { flag = 1, uint32 = 14, bytes = 27 };
    struct Bytes {
        const char* data;
        std::size_t size;
    };

    Type type;
    union {
        bool flag;
        std::uint32_t uint32;
        Bytes bytes;
        std::array<std::uint64_t, 3> largest;
    };
};

struct Option {
    char key[512];
    std::uint32_t flags;
    Value value;
};

constexpr std::uint32_t whole_job = UINT32_MAX - 1;
constexpr std::uint8_t for_all_ranks = 3;

/// The library that the launcher itself runs is sure to suit it, and need not be where the loader looks.
std::string library_of_parent() {
    const std::string mappings = read_file(text("/proc/{}/maps", getppid())).value_or("");
    for (const std::string_view line : split(mappings, '\n')) {
        if (line.find("/libpmix.so.") != std::string_view::npos) return std::string(line.substr(line.find('/')));
    }
    return {};
}

void* load_library() {
    // The parameters are read later, once the job is known.
    const char* chosen = std::getenv("CHORUS_PMIX_LIBRARY");
    if (chosen == nullptr || *chosen == '\0') {
        const std::string parents = library_of_parent();
        if (void* library = parents.empty() ? nullptr : dlopen(parents.c_str(), RTLD_LAZY)) return library;
        chosen = "libpmix.so.2";
    }
    if (void* library = dlopen(chosen, RTLD_LAZY)) return library;
    fail(Err::other, "the PMIx library cannot be loaded ({}); install it, or set CHORUS_PMIX_LIBRARY to its path",
         dlerror());
}

class Pmix final : public ForeignLauncher {
public:
    Pmix() {
        check("PMIx_Init", call("PMIx_Init", &self_, nullptr, none));
        rank = static_cast<Rank>(self_.rank);
        size = number(whole_job, "pmix.job.size").value_or(0);
        app_number = number(self_.rank, "pmix.appnum").value_or(0);
        if (rank < 0 || rank >= size) fail(Err::other, "the launcher does not tell the job's size over PMIx");
    }

    void put(const std::string& key, std::string_view bytes) override {
        Value value{.type = Value::Type::bytes, .bytes = {std::to_address(bytes.begin()), bytes.size()}};
        check("PMIx_Put", call("PMIx_Put", for_all_ranks, ("chorus." + key).c_str(), &value));
        check("PMIx_Commit", call("PMIx_Commit"));
    }

    void fence() override {
        const Process all{self_.job, whole_job};
        const Option collect{.key = "pmix.collect", .value = {.type = Value::Type::flag, .flag = true}};
        check("PMIx_Fence", call("PMIx_Fence", &all, one, &collect, one));
    }

    std::string get(Rank owner, const std::string& key) override {
        const Owned<Value> value = find(owner, ("chorus." + key).c_str(), Value::Type::bytes);
        if (!value) fail(Err::other, "the launcher has lost the {} that rank {} stored over PMIx", key, owner);
        const Owned<const char> data(value->bytes.data);
        return {data.get(), value->bytes.size};
    }

    void leave() override { call("PMIx_Finalize", nullptr, none); }
    void abort(int status) override { call("PMIx_Abort", status, "a rank has ended the job", nullptr, none); }

private:
    struct Free {
        void operator()(const void* memory) const { std::free(const_cast<void*>(memory)); }
    };
    template <class T>
    using Owned = std::unique_ptr<T, Free>;

    // The lengths of arrays.
    static constexpr std::size_t none = 0;
    static constexpr std::size_t one = 1;

    template <class Result = int, class... Arguments>
    Result call(const char* name, Arguments... arguments) {
        void* function = dlsym(library_, name);
        if (function == nullptr) fail(Err::other, "the PMIx library has no function {}", name);
        return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
    }

    void check(const char* name, int status) {
        if (status == 0) return;
        fail(Err::other, "the launcher cannot be reached: {} says {}", name,
             call<const char*>("PMIx_Error_string", status));
    }

    Owned<Value> find(std::uint32_t owner, const char* key, Value::Type type) {
        const Process process{self_.job, owner};
        Value* found = nullptr;
        Owned<Value> value(call("PMIx_Get", &process, key, nullptr, none, &found) == 0 ? found : nullptr);
        return value && value->type == type ? std::move(value) : nullptr;
    }

    std::optional<int> number(std::uint32_t owner, const char* key) {
        const Owned<Value> value = find(owner, key, Value::Type::uint32);
        return value ? std::optional<int>(value->uint32) : std::nullopt;
    }

    void* library_ = load_library();
    Process self_{};
};

}  // namespace

std::unique_ptr<ForeignLauncher> connect_pmix() { return std::make_unique<Pmix>(); }

}  // namespace chorus
