// What each error class means, for codes that carry no message of their own.
#include "base/error.hpp"

namespace chorus {

const char* meaning_of(Err error_class) {
    using enum Err;
    switch (error_class) {
        case success: return "no error";
        case buffer: return "invalid buffer";
        case count: return "invalid count";
        case type: return "invalid datatype";
        case tag: return "invalid tag";
        case comm: return "invalid communicator";
        case rank: return "invalid rank";
        case request: return "invalid request";
        case Err::root: return "invalid root";
        case group: return "invalid group";
        case op: return "invalid reduction operation";
        case topology: return "the communicator lacks that topology";
        case dims: return "invalid dimensions";
        case arg: return "invalid argument";
        case unknown: return "unknown error";
        case truncate: return "the message is longer than the receive buffer";
        case other: return "an error that has no class of its own";
        case intern: return "internal error";
        case pending: return "the request is still pending";
        case in_status: return "a request failed; see its status";
        case access: return "permission denied";
        case amode: return "invalid file access mode";
        case assert: return "invalid assertion";
        case bad_file: return "invalid file name";
        case base: return "invalid base address";
        case conversion: return "a data conversion function failed";
        case disp: return "invalid displacement";
        case dup_datarep: return "the data representation is registered already";
        case file_exists: return "the file exists";
        case file_in_use: return "the file is in use";
        case file: return "invalid file handle";
        case info_key: return "invalid info key";
        case info_nokey: return "no such info key";
        case info_value: return "invalid info value";
        case info: return "invalid info object";
        case io: return "input or output failed";
        case keyval: return "invalid attribute key";
        case locktype: return "invalid lock type";
        case name: return "no such service name";
        case no_mem: return "out of memory";
        case not_same: return "the ranks disagree on an argument";
        case no_space: return "no space left";
        case no_such_file: return "no such file";
        case port: return "invalid port name";
        case quota: return "quota exceeded";
        case read_only: return "read-only file or file system";
        case rma_attach: return "the memory cannot be attached";
        case rma_conflict: return "conflicting accesses to a window";
        case rma_range: return "access outside the window";
        case rma_shared: return "the memory cannot be shared";
        case rma_sync: return "wrong synchronisation of one-sided calls";
        case service: return "the service name is not published";
        case size: return "invalid size";
        case spawn: return "the processes could not be started";
        case unsupported_datarep: return "unsupported data representation";
        case unsupported_operation: return "unsupported operation";
        case win: return "invalid window";
        case rma_flavor: return "the wrong flavour of window";
        case proc_aborted: return "a peer has aborted";
        case value_too_large: return "the value is too large for its argument";
        case session: return "invalid session";
        case errhandler: return "invalid error handler";
        case abi: return "the binary interface is set up already";
        case proc_failed: return "a process that the call depends on has died";
        case proc_failed_pending: return "a process that might have sent the message has died; the receive goes on";
        case revoked: return "the communicator has been revoked";
        case lastcode: return "the last predefined error code";
        case t_err_cannot_init: return "the tool interface cannot be initialized";
        case t_err_not_accessible: return "that is not accessible";
        case t_err_not_initialized: return "the tool interface is not initialized";
        case t_err_not_supported: return "that is not supported";
        case t_err_memory: return "the tool interface is out of memory";
        case t_err_invalid: return "invalid argument to the tool interface";
        case t_err_invalid_index: return "invalid index";
        case t_err_invalid_item: return "invalid item of an enumeration";
        case t_err_invalid_session: return "invalid performance session";
        case t_err_invalid_handle: return "invalid handle of the tool interface";
        case t_err_invalid_name: return "nothing has that name";
        case t_err_out_of_handles: return "no more handles";
        case t_err_out_of_sessions: return "no more performance sessions";
        case t_err_cvar_set_not_now: return "the variable cannot be set now";
        case t_err_cvar_set_never: return "the variable can no longer be set";
        case t_err_pvar_no_write: return "the variable cannot be written or reset";
        case t_err_pvar_no_startstop: return "the variable cannot be started or stopped";
        case t_err_pvar_no_atomic: return "the variable cannot be read and reset at once";
    }
    return "";
}

}  // namespace chorus
