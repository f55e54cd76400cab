// Sessions.
#include "api/entry.hpp"
#include "dynamic/connection.hpp"

namespace chorus::api {
namespace {

void session_init(const Hints& hints, ErrorHandler& handler, HandleOut<Session> result) {
    suited_to(Kind::session, handler);
    const Ref<Session> session = open_session(hints);
    session->error_handler = handler;
    result.set(session);
}

void session_finalize(HandleInOut<Session> session) {
    close_session(*session);
    session.close();
    if (process.lifecycle.users == 0) end_connections();
}

void session_get_info(const Session& session, HandleOut<Info> info) { info.set(make<Info>(session.hints)); }
void session_get_num_psets(const Session& /*session*/, const Hints& /*hints*/, int& count) {
    count = process_set_names.size();
}

void session_get_nth_pset(const Session& /*session*/, const Hints& /*hints*/, int n, int& capacity, String::Out name) {
    if (n < 0 || n >= std::ssize(process_set_names))
        fail(Err::arg, "n is {}, but there are {} process sets", n, process_set_names.size());
    if (not_negative(capacity, "pset_len", Err::arg) > 0) name.write(process_set_names.at(n), capacity);
    capacity = static_cast<int>(process_set_names.at(n).size()) + 1;
}

void session_get_pset_info(Session& session, std::string_view name, HandleOut<Info> info) {
    info.set(make<Info>(Hints{{"mpi_size", std::to_string(process_set(session, name)->size())}}));
}

void group_from_session_pset(Session& session, std::string_view name, HandleOut<Group> group) {
    group.set(process_set(session, name));
}

}  // namespace
}  // namespace chorus::api

#include "generated/sessions.inc"
