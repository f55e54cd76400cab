#include "io/arbiter.hpp"

#include <unordered_map>

namespace chorus {

namespace {

enum class FileFrame : std::uint8_t {
    question = first_frame_of(ServiceId::files),  ///< The asker's token, the question and the arbiter's name.
    answer,                                       ///< The asker's token and the answer.
};

}  // namespace

struct FileService final : Service {
    static constexpr ServiceId id = ServiceId::files;
    explicit FileService(Worker& worker) : worker(worker) {}

    void deliver(const Arrival& arrival) override {
        if (arrival.frame.kind == static_cast<std::uint8_t>(FileFrame::answer)) {
            if (Arbiter::Question* question = open_questions.find(arrival.frame.token))
                question->take_answer(amount_in(arrival.frame));
            return;
        }
        const auto handler = handlers.find(arrival.frame.second);
        if (handler == handlers.end()) return;  // Its asker has been aborted, and the file closed since.
        handler->second({&worker.endpoints[arrival.from], arrival.frame.token}, amount_in(arrival.frame));
    }

    Worker& worker;
    Tokens<Arbiter::Question> open_questions;
    std::unordered_map<std::uint64_t, Arbiter::Handler> handlers;  ///< By name.
};

Arbiter::Arbiter(const Team& team, Purpose purpose)
    : team_(team),
      service_(team.comm->worker.service<FileService>()),
      name_(mix(team.name, static_cast<std::uint64_t>(purpose))) {}

Arbiter::~Arbiter() {
    if (answering_) service_.handlers.erase(name_);
}

void Arbiter::provide(Handler handler) {
    answering_.emplace(service_.worker);
    service_.handlers.emplace(name_, std::move(handler));
}

void Arbiter::Asker::answer(Count answer) const { endpoint->send(frame(FileFrame::answer, token, answer)); }

Arbiter::Question::Question(FileService& service) : service_(service), token_(service.open_questions.issue(*this)) {}

Arbiter::Question::Question(const Arbiter& arbiter, Count question) : Question(arbiter.service_) {
    follow_up(arbiter, question);
}

void Arbiter::Question::follow_up(const Arbiter& arbiter, Count news) const {
    Frame asking = frame(FileFrame::question, token_, news);
    asking.second = arbiter.name_;
    arbiter.team_.comm->endpoint_at(0).send(asking);
}

Arbiter::Question::~Question() {
    if (!answer) service_.open_questions.revoke(token_);
}

void Arbiter::Question::take_answer(Count given) {
    service_.open_questions.retire(token_);
    answer = given;
}

}  // namespace chorus
