// Buffers for buffered sends: the process's, a communicator's and a session's.
#include "api/entry.hpp"

namespace chorus::api {
namespace {

void attach(SendBuffer& buffer, Memory memory, Count size) {
    const bool automatic = memory.address == MPI_BUFFER_AUTOMATIC;
    if (memory.address == nullptr && size > 0) fail(Err::buffer, "buffer is a null pointer");
    buffer.attach({memory.address, automatic ? 0 : not_negative(size, "size", Err::count), automatic});
}

void detach(SendBuffer& buffer, void*& address, auto& size) {
    const SendBuffer::Attachment attachment = buffer.detach();
    address = attachment.address;
    set_or_undefined(size, attachment.size);
}

void buffer_attach(Memory memory, Count size) { attach(process_send_buffer(worker()), memory, size); }
void buffer_detach(void*& address, auto& size) { detach(process_send_buffer(worker()), address, size); }
void buffer_flush() { process_send_buffer(worker()).flush(); }
void buffer_iflush(HandleOut<Request> request) {
    request.set(process_send_buffer(worker()).start_flush(worker(), nullptr));
}

void comm_attach_buffer(Comm& comm, Memory memory, Count size) { attach(comm.send_buffer, memory, size); }
void comm_detach_buffer(Comm& comm, void*& address, auto& size) { detach(comm.send_buffer, address, size); }
void comm_flush_buffer(Comm& comm) { comm.send_buffer.flush(); }
void comm_iflush_buffer(Comm& comm, HandleOut<Request> request) {
    request.set(comm.send_buffer.start_flush(comm.worker, &comm));
}

void session_attach_buffer(Session& session, Memory memory, Count size) { attach(session.send_buffer, memory, size); }
void session_detach_buffer(Session& session, void*& address, auto& size) { detach(session.send_buffer, address, size); }
void session_flush_buffer(Session& session) { session.send_buffer.flush(); }
void session_iflush_buffer(Session& session, HandleOut<Request> request) {
    request.set(session.send_buffer.start_flush(worker(), &session));
}

}  // namespace
}  // namespace chorus::api

#include "generated/buffers.inc"
