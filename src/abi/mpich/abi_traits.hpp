// MPICH's binary interface, which Intel MPI, MVAPICH and Cray's MPI share. standard/abi_traits.hpp explains the
// members.
#pragma once

#include "abi/vendor/handles.hpp"
#include "base/error.hpp"
#include "engine/operation.hpp"

namespace chorus::api {

/// No predefined handle has both top bits set, and a Number has neither.
struct HandleCoding {
    static constexpr HandleBits dynamic = 0xc0000000;
    static HandleBits bits_of(const Predefined& row) { return static_cast<std::uint32_t>(row.fortran); }
    static HandleBits bits_of(Number number) { return dynamic | number; }
    static bool is_dynamic(HandleBits bits) { return bits >= dynamic; }
    static Number number_in(HandleBits bits) { return bits <= UINT32_MAX ? bits - dynamic : 0; }
    static HandleBits hash(HandleBits bits) { return bits + (bits >> 31 << 7); }
};

struct Abi : VendorHandles<HandleCoding> {
    static constexpr std::string_view name = "mpich";
    static constexpr int version = MPI_ABI_VERSION;
    static constexpr int subversion = MPI_ABI_SUBVERSION;

    template <Kind kind, class Handle>
    static int to_int(Handle handle) {
        return static_cast<int>(std::bit_cast<Unsigned<Handle>>(handle));
    }

    template <Kind kind, class Handle>
    static Handle from_int(int value) {
        return std::bit_cast<Handle>(Unsigned<Handle>{static_cast<std::uint32_t>(value)});
    }

    static const char* name_if_lacking(HandleBits bits);

    template <class Family>
    static constexpr int to_core(int value) {
        if constexpr (std::is_same_v<Family, Err>) {
            return convert_code(value, core_value<Err>, MPI_ERR_LASTCODE, code_of(Err::lastcode));
        }
        return core_value<Family>(value);
    }

    template <class Family>
    static constexpr int from_core(int value) {
        if constexpr (std::is_same_v<Family, Err>) {
            if (name_of(static_cast<Err>(value)) == nullptr)
                return convert_code(value, vendor_value<Err>, code_of(Err::lastcode), MPI_ERR_LASTCODE);
        }
        return vendor_value<Family>(value);
    }

    static ErrorCode code_with_message(ErrorCode code) { return code; }

    /// The second word holds the count's upper half above a bit for cancellation.
    static Count bytes_in(const MPI_Status& status) {
        return static_cast<Count>(status.MPI_internal[1] >> 1) << 32 | status.MPI_internal[0];
    }
    static bool cancelled_in(const MPI_Status& status) { return (status.MPI_internal[1] & 1) != 0; }
    static void set_bytes(MPI_Status& status, Count bytes) {
        status.MPI_internal[0] = static_cast<unsigned>(bytes);
        status.MPI_internal[1] = static_cast<unsigned>(bytes >> 32) << 1 | (status.MPI_internal[1] & 1);
    }
    static void set_cancelled(MPI_Status& status, bool cancelled) {
        status.MPI_internal[1] = (status.MPI_internal[1] & ~1U) | (cancelled ? 1 : 0);
    }

private:
    /// Below the core's MPI_ERR_LASTCODE, a code's low seven bits are its class here too. The program's own codes
    /// follow MPI_ERR_LASTCODE, and the core's highest numbers, which include its later codes, fill the gap on this
    /// side.
    static constexpr int convert_code(int code, int (*convert_class)(int), int last, int other_last) {
        constexpr int class_mask = 0x7f;
        constexpr int first_moved = code_of(Err::lastcode);
        if (code >= first_moved) {
            constexpr Count moved = Count{INT32_MAX} - first_moved + 1;
            return static_cast<int>(first_moved + (Count{code} - last + other_last - first_moved + moved) % moved);
        }
        const int error_class = convert_class(code & class_mask);
        if (code <= class_mask) return convert_class(code);
        return error_class <= class_mask ? (code & ~class_mask) | error_class : code;
    }
};

}  // namespace chorus::api
