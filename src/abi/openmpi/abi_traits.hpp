// Open MPI's binary interface. standard/abi_traits.hpp explains the members.
#pragma once

#include "abi/vendor/handles.hpp"
#include "base/error.hpp"
#include "engine/operation.hpp"

namespace chorus::api {

/// A predefined handle is the address of an aligned object, which may lie anywhere. So the others are odd.
struct HandleCoding {
    static HandleBits bits_of(const Predefined& row) { return reinterpret_cast<HandleBits>(row.object); }
    static HandleBits bits_of(Number number) { return HandleBits{number} << 1 | 1; }
    static bool is_dynamic(HandleBits bits) { return (bits & 1) != 0; }
    static Number number_in(HandleBits bits) { return bits <= UINT32_MAX ? bits >> 1 : 0; }
    static HandleBits hash(HandleBits bits) { return bits >> 9; }  // A datatype's object has 512 bytes.
};

struct Abi : VendorHandles<HandleCoding> {
    static constexpr std::string_view name = "openmpi";
    static constexpr int version = MPI_ABI_VERSION;
    static constexpr int subversion = MPI_ABI_SUBVERSION;

    template <Kind kind, class Handle>
    static int to_int(Handle handle) {
        const Number number = number_of<kind>(handle);
        const Predefined* row = predefined_row<Handle>(number);
        return row != nullptr ? row->fortran : number != 0 ? static_cast<int>(number) : -1;
    }

    template <Kind kind, class Handle>
    static Handle from_int(int value) {
        static constexpr auto objects = [] {
            std::array<const char*, std::ranges::max(predefined<Handle>, {}, &Predefined::fortran).fortran + 1> all{};
            for (const Predefined& row : predefined<Handle>) all[row.fortran] = row.object;
            return all;
        }();
        const auto number = static_cast<Number>(value);
        if (number < objects.size()) return std::bit_cast<Handle>(objects[number]);
        return Object::was_issued(number, kind) ? std::bit_cast<Handle>(HandleCoding::bits_of(number)) : nullptr;
    }

    static const char* name_if_lacking(HandleBits bits);

    template <class Family>
    static int to_core(int value) {
        if constexpr (std::is_same_v<Family, Err>) {
            if (value >= MPI_ERR_LASTCODE) return value < unmoved_codes ? value + user_code_distance : value;
        }
        return core_value<Family>(value);
    }

    template <class Family>
    static int from_core(int value) {
        if constexpr (std::is_same_v<Family, Err>) {
            if (value > 0) return code_from_core(value);
        }
        return vendor_value<Family>(value);
    }

    /// The newest error of that class, if `code` is a class.
    static ErrorCode code_with_message(ErrorCode code);

    static Count bytes_in(const MPI_Status& status) { return load<Count>(status.MPI_internal + 1); }
    static bool cancelled_in(const MPI_Status& status) { return status.MPI_internal[0] != 0; }
    static void set_bytes(MPI_Status& status, Count bytes) { store(status.MPI_internal + 1, bytes); }
    static void set_cancelled(MPI_Status& status, bool cancelled) { status.MPI_internal[0] = cancelled ? 1 : 0; }

private:
    /// The program's own codes follow MPI_ERR_LASTCODE on both sides.
    static constexpr int user_code_distance = code_of(Err::lastcode) - MPI_ERR_LASTCODE;
    static constexpr int unmoved_codes = 1 << 30;

    static int code_from_core(ErrorCode code);
};

}  // namespace chorus::api
