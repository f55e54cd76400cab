// Puts a CodePlace into words, with elfutils' libdw.
#include <cxxabi.h>
#include <dlfcn.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

#include "base/basics.hpp"
#include "base/text.hpp"
#include "process/code_place.hpp"

#if __has_include(<elfutils/libdwfl.h>)
#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "process/process.hpp"
#include "process/short_lock.hpp"
#endif

namespace chorus {

#if __has_include(<elfutils/libdwfl.h>)
struct CodePlaces {
    void* libdw = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    Dwfl_Callbacks callbacks{};
    std::map<std::string, Dwfl_Module*> opened;
};
#endif

namespace {

struct Names {
    std::string function;
    std::string line;  ///< "file:number", or empty.
};

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

#if __has_include(<elfutils/libdwfl.h>)

void* libdw() { return process.code_places->libdw; }

#define DW(function) reinterpret_cast<decltype(&(function))>(dlsym(libdw(), #function))

/// Without its parameters, or the suffix of a compiler's copy.
std::string function_named(std::string_view symbol) {
    std::string name(symbol.substr(0, symbol.find_first_of(".@")));
    if (!name.starts_with("_Z")) return name;
    const std::unique_ptr<char, decltype(&std::free)> plain(
        abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
    if (plain) name = plain.get();
    constexpr std::string_view unnamed = "(anonymous namespace)::";
    for (std::size_t at = 0; (at = name.find(unnamed)) != std::string::npos;) name.erase(at, unnamed.size());
    return name.substr(0, name.find('('));
}

/// Null if the file cannot be read. It stays open, for the next place in it.
Dwfl_Module* module_in(const std::string& path) {
    CodePlaces& places = *process.code_places;
    // libdw's usual search would go on to ask a debuginfod server.
    places.callbacks.find_debuginfo = DW(dwfl_build_id_find_debuginfo);
    const auto [entry, is_new] = places.opened.try_emplace(path);
    if (Dwfl* session = is_new ? DW(dwfl_begin)(&places.callbacks) : nullptr) {
        entry->second = DW(dwfl_report_elf)(session, "", path.c_str(), -1, 0, true);
        DW(dwfl_report_end)(session, nullptr, nullptr);
        if (entry->second == nullptr) DW(dwfl_end)(session);
    }
    return entry->second;
}

/// The symbol is that of the function which the code was inlined into, and in Fortran is not the name in the source.
void name_innermost_function(Dwarf_Die* unit, Dwarf_Addr address, bool symbol_says_more, std::string& function) {
    Dwarf_Die* scopes = nullptr;
    const int count = DW(dwarf_getscopes)(unit, address, &scopes);
    for (int i = 0; i < count; ++i) {
        const int tag = DW(dwarf_tag)(&scopes[i]);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram) continue;
        const char* name = DW(dwarf_diename)(&scopes[i]);
        if (name != nullptr && (tag == DW_TAG_inlined_subroutine || !symbol_says_more)) function = name;
        break;
    }
    std::free(scopes);
}

Names look_up(const CodePlace& place) {
    const ShortLock lock;
    Dwfl_Module* module = libdw() != nullptr ? module_in(place.module) : nullptr;
    if (module == nullptr) return {};
    GElf_Off within = 0;
    GElf_Sym entry{};
    const char* symbol = DW(dwfl_module_addrinfo)(module, place.offset, &within, &entry, nullptr, nullptr, nullptr);
    Names names{symbol != nullptr && within < entry.st_size ? function_named(symbol) : ""};

    // Unit by unit, because Clang writes no index of addresses.
    const auto next_unit = DW(dwfl_module_nextcu);
    const auto has_address = DW(dwarf_haspc);
    Dwarf_Addr bias = 0;
    for (Dwarf_Die* unit = nullptr; (unit = next_unit(module, unit, &bias)) != nullptr;) {
        const Dwarf_Addr address = place.offset - bias;
        Dwarf_Line* line = has_address(unit, address) > 0 ? DW(dwarf_getsrc_die)(unit, address) : nullptr;
        const char* file = line != nullptr ? DW(dwarf_linesrc)(line, nullptr, nullptr) : nullptr;
        int number = 0;
        if (file == nullptr || DW(dwarf_lineno)(line, &number) != 0) continue;
        names.line = text("{}:{}", last_part(file), number);
        name_innermost_function(unit, address, names.function.find("::") != std::string::npos, names.function);
        break;
    }
    return names;
}

#else
Names look_up(const CodePlace& /*place*/) { return {}; }
#endif

}  // namespace

std::string in_words(const CodePlace& place) {
    if (place.module.empty()) return "an unknown place";
    const auto [function, line] = look_up(place);
    if (function.empty()) return line.empty() ? text("{}+{:#x}", last_part(place.module), place.offset) : line;
    return text("{} ({})", function, line.empty() ? last_part(place.module) : line);
}

}  // namespace chorus
