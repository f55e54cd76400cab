#include "io/service.hpp"

#include <unordered_map>

namespace chorus {
namespace {

constinit Immortal<Tokens<Service::Question>> open_questions;

/// By name.
std::unordered_map<std::uint64_t, Service::Handler>& services_provided() {
    static Immortal<std::unordered_map<std::uint64_t, Service::Handler>> all;
    return *all;
}

void take_question(const Arrival& question) {
    const auto service = services_provided().find(question.frame.second);
    if (service == services_provided().end()) fail(Err::other, "a frame asks about a file that is not open here");
    service->second({question.from, question.frame.token}, amount_in(question.frame));
}

void take_answer(const Arrival& answer) {
    (*open_questions)[answer.frame.token].answer = amount_in(answer.frame);
    Operation::news = true;
}

}  // namespace

Service::Service(const Team& team, Purpose purpose)
    : team_(team), name_(mix(team.name, static_cast<std::uint64_t>(purpose))) {
    on_frame(FrameKind::advance_pointer, take_question);
    on_frame(FrameKind::pointer_was, take_answer);
}

Service::~Service() {
    if (answering_) services_provided().erase(name_);
}

void Service::provide(Handler handler) {
    answering_.emplace();
    services_provided().emplace(name_, std::move(handler));
}

void Service::Asker::answer(Count answer) const { peer(id).send(frame(FrameKind::pointer_was, token, answer)); }

Service::Question::Question() : token_(open_questions->issue(*this)) {}

Service::Question::Question(const Service& service, Count question) : Question() {
    Frame asking = frame(FrameKind::advance_pointer, token_, question);
    asking.second = service.name_;
    service.team_.comm->peer_at(0).send(asking);
}

Service::Question::~Question() { open_questions->retire(token_); }

}  // namespace chorus
