// Finds the functions and source lines of a CodePlace, with elfutils' libdw.
#include <cxxabi.h>
#include <dlfcn.h>

#include <cctype>
#include <cstdlib>
#include <map>
#include <memory>

#include "process/code_place.hpp"
#include "process/process.hpp"
#include "process/short_lock.hpp"

#if __has_include(<elfutils/libdwfl.h>)
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#endif

namespace chorus {

struct CodePlaces {
    std::map<CodePlace, std::vector<SourceFrame>> known;
#if __has_include(<elfutils/libdwfl.h>)
    void* libdw = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    Dwfl_Callbacks callbacks{};
    std::map<std::string, Dwfl_Module*> opened;
#endif
};

namespace {

#if __has_include(<elfutils/libdwfl.h>)

void* libdw() { return process.code_places->libdw; }

#define DW(function) reinterpret_cast<decltype(&(function))>(dlsym(libdw(), #function))

/// "void Foam::reduce<double>(double&) const" becomes "Foam::reduce".
std::string without_types(std::string_view signature) {
    std::string name;
    for (int depth = 0; !signature.empty(); signature.remove_prefix(1)) {
        const char letter = signature[0];
        if (depth == 0 && (name.empty() || name.ends_with("::"))) {
            if (letter == ':') continue;  // What is left of "(anonymous namespace)::".
            if (signature.starts_with("operator") && std::ispunct(signature[8]) != 0 && signature[8] != '_')
                return name.append(signature.substr(0, signature.find_first_of("( ", 9)));
        }
        if (letter == '<' || letter == '(' || letter == '[') ++depth;
        if (depth == 0 && signature.starts_with(" const")) {
            signature.remove_prefix(5);
        } else if (depth == 0 && letter == ' ' && !name.ends_with("operator")) {
            if (!signature.starts_with(" &")) name.clear();  // That was the type of the result.
        } else if (depth == 0) {
            name += letter;
        }
        if (depth > 0 && (letter == '>' || letter == ')' || letter == ']')) --depth;
    }
    return name;
}

/// Without the suffix of a compiler's copy.
std::string function_named(std::string_view symbol) {
    std::string name(symbol.substr(0, symbol.find_first_of(".@")));
    if (!name.starts_with("_Z")) return name;
    const std::unique_ptr<char, decltype(&std::free)> plain(
        abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
    return plain ? without_types(plain.get()) : name;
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

/// Reads the debug information of one address.
class ScopeReader {
public:
    ScopeReader(Dwarf_Die* unit, Dwarf_Addr address) : unit_(unit), address_(address) { enter(unit); }

    /// `frame` has the symbol's name, and the line that the address is on.
    std::vector<SourceFrame> frames_from(SourceFrame frame) {
        const std::string symbol = frame.function;
        std::vector<SourceFrame> frames;
        for (Dwarf_Die& scope : functions_) {
            const bool inlined = tag_(&scope) == DW_TAG_inlined_subroutine;
            // In C++ the symbol names the class too. In Fortran it is not the name in the source.
            const std::string name = name_of(&scope);
            frame.function = !inlined && (name.empty() || symbol.find("::") != std::string::npos) ? symbol : name;
            frames.push_back(frame);
            if (!inlined) return frames;
            move_to_call_of(&scope, frame);
        }
        frame.function = symbol;
        frames.push_back(frame);
        return frames;
    }

private:
    /// Collects the functions below `scope` that have the address, the innermost first.
    bool enter(Dwarf_Die* scope) {
        Dwarf_Die child{};
        for (int end = child_(scope, &child); end == 0; end = sibling_(&child, &child)) {
            if (has_address_(&child, address_) <= 0) continue;
            enter(&child);
            const int tag = tag_(&child);
            if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) functions_.push_back(child);
            return true;
        }
        // A namespace or a module has no addresses, and a nested function's are not among its parent's.
        if (tag_(scope) != DW_TAG_compile_unit && has_address_(scope, address_) > 0) return false;
        for (int end = child_(scope, &child); end == 0; end = sibling_(&child, &child)) {
            if (enter(&child)) return true;
        }
        return false;
    }

    static std::string name_of(Dwarf_Die* function) {
        Dwarf_Attribute attribute{};
        const char* symbol = DW(dwarf_formstring)(DW(dwarf_attr_integrate)(function, DW_AT_linkage_name, &attribute));
        if (symbol != nullptr && std::string_view(symbol).starts_with("_Z")) return function_named(symbol);
        const char* name = DW(dwarf_diename)(function);
        return name != nullptr ? without_types(name) : "";
    }

    void move_to_call_of(Dwarf_Die* inlined, SourceFrame& frame) {
        const auto number = [&](int name) {
            Dwarf_Attribute attribute{};
            Dwarf_Word value = 0;
            DW(dwarf_formudata)(DW(dwarf_attr)(inlined, name, &attribute), &value);
            return value;
        };
        Dwarf_Files* files = nullptr;
        DW(dwarf_getsrcfiles)(unit_, &files, nullptr);
        const char* file = DW(dwarf_filesrc)(files, number(DW_AT_call_file), nullptr, nullptr);
        frame.file = file != nullptr ? file : "";
        frame.line = static_cast<int>(number(DW_AT_call_line));
    }

    Dwarf_Die* unit_;
    Dwarf_Addr address_;
    std::vector<Dwarf_Die> functions_;

    decltype(&dwarf_child) child_ = DW(dwarf_child);
    decltype(&dwarf_siblingof) sibling_ = DW(dwarf_siblingof);
    decltype(&dwarf_haspc) has_address_ = DW(dwarf_haspc);
    decltype(&dwarf_tag) tag_ = DW(dwarf_tag);
};

std::vector<SourceFrame> look_up(SourceFrame frame) {
    Dwfl_Module* module = libdw() != nullptr ? module_in(frame.module) : nullptr;
    if (module == nullptr) return {frame};
    GElf_Off within = 0;
    GElf_Sym entry{};
    const char* symbol = DW(dwfl_module_addrinfo)(module, frame.offset, &within, &entry, nullptr, nullptr, nullptr);
    if (symbol != nullptr && within < entry.st_size) frame.function = function_named(symbol);

    // Unit by unit, because Clang writes no index of addresses.
    const auto next_unit = DW(dwfl_module_nextcu);
    const auto has_address = DW(dwarf_haspc);
    Dwarf_Addr bias = 0;
    for (Dwarf_Die* unit = nullptr; (unit = next_unit(module, unit, &bias)) != nullptr;) {
        const Dwarf_Addr address = frame.offset - bias;
        Dwarf_Line* line = has_address(unit, address) > 0 ? DW(dwarf_getsrc_die)(unit, address) : nullptr;
        const char* file = line != nullptr ? DW(dwarf_linesrc)(line, nullptr, nullptr) : nullptr;
        if (file == nullptr || DW(dwarf_lineno)(line, &frame.line) != 0) continue;
        frame.file = file;
        return ScopeReader(unit, address).frames_from(frame);
    }
    return {frame};
}

#else
std::vector<SourceFrame> look_up(SourceFrame frame) { return {frame}; }
#endif

}  // namespace

const std::vector<SourceFrame>& frames_at(const CodePlace& place) {
    const ShortLock lock;
    std::vector<SourceFrame>& frames = process.code_places->known[place];
    if (!frames.empty()) return frames;
    if (place.function.empty() && !place.module.empty()) {
        frames = look_up({.module = place.module, .offset = place.offset});
    } else {
        frames = {{place.function, place.module, static_cast<int>(place.offset), place.module, place.offset}};
    }
    return frames;
}

}  // namespace chorus
