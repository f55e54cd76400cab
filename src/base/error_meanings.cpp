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
        case lastcode: return "the last predefined error code";
    }
    return "";
}

}  // namespace chorus
