#include "runtime/foreign/pmix.hpp"

#include <dlfcn.h>
#include <pmix.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "os/descriptor.hpp"
#include "os/processes.hpp"
#include "os/system.hpp"

namespace chorus {
namespace {

constexpr const char* pmix_soname = "libpmix.so.2";

/// The library that the launcher itself runs is sure to suit it, and need not be where the loader looks. Only root can
/// see Slurm's, though; the next best is the one that the user has put on the path, or that Chorus was built with.
std::vector<std::string> likely_libraries() {
    for (const pid_t ancestor : own_ancestors()) {
        const std::string mappings = read_file(text("/proc/{}/maps", ancestor)).value_or("");
        for (const std::string_view line : split(mappings, '\n')) {
            if (line.find("/libpmix.so.") != std::string_view::npos) return {std::string(line.substr(line.find('/')))};
        }
    }
    std::vector<std::string> paths;
    for (const std::string_view folder : split(value_of_variable("LD_LIBRARY_PATH"), ':')) {
        if (!folder.empty()) paths.push_back(text("{}/{}", folder, pmix_soname));
    }
    paths.push_back(text("{}/{}", CHORUS_PMIX_FOLDER, pmix_soname));
    return paths;
}

void* load_library() {
    // The parameters are read later, once the job is known.
    const char* chosen = std::getenv("CHORUS_PMIX_LIBRARY");
    if (chosen == nullptr || *chosen == '\0') {
        for (const std::string& path : likely_libraries()) {
            if (void* library = dlopen(path.c_str(), RTLD_LAZY)) return library;
        }
        chosen = pmix_soname;
    }
    if (void* library = dlopen(chosen, RTLD_LAZY)) return library;
    fail(Err::other, "the PMIx library cannot be loaded ({}); install it, or set CHORUS_PMIX_LIBRARY to its path",
         dlerror());
}

/// The functions that we call. The library is loaded only under a launcher that offers PMIx, so the header's macros,
/// many of which call it, are of no use here.
struct PmixLibrary {
    template <class Function>
    Function* find(const char* name) const {
        void* function = dlsym(handle, name);
        if (function == nullptr) fail(Err::other, "the PMIx library has no function {}", name);
        return reinterpret_cast<Function*>(function);
    }

    void* handle = load_library();
    decltype(&PMIx_Init) init = find<decltype(PMIx_Init)>("PMIx_Init");
    decltype(&PMIx_Put) put = find<decltype(PMIx_Put)>("PMIx_Put");
    decltype(&PMIx_Commit) commit = find<decltype(PMIx_Commit)>("PMIx_Commit");
    decltype(&PMIx_Fence) fence = find<decltype(PMIx_Fence)>("PMIx_Fence");
    decltype(&PMIx_Get) get = find<decltype(PMIx_Get)>("PMIx_Get");
    decltype(&PMIx_Finalize) finalize = find<decltype(PMIx_Finalize)>("PMIx_Finalize");
    decltype(&PMIx_Abort) abort = find<decltype(PMIx_Abort)>("PMIx_Abort");
    decltype(&PMIx_Error_string) error_string = find<decltype(PMIx_Error_string)>("PMIx_Error_string");
};

class Pmix final : public ProcessManager {
public:
    Pmix() {
        check("PMIx_Init", library_.init(&self_, nullptr, 0));
        rank = static_cast<Rank>(self_.rank);
        size = number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE).value_or(0);
        app_number = number(self_.rank, PMIX_APPNUM).value_or(0);
        if (rank < 0 || rank >= size) fail(Err::other, "the launcher does not tell the job's size over PMIx");
    }

    void put(const std::string& key, std::string_view bytes) override {
        pmix_value_t value{.type = PMIX_BYTE_OBJECT, .data = {.bo = {const_cast<char*>(bytes.data()), bytes.size()}}};
        check("PMIx_Put", library_.put(PMIX_GLOBAL, ("chorus." + key).c_str(), &value));
        check("PMIx_Commit", library_.commit());
    }

    void fence() override {
        const pmix_proc_t all = in_our_job(PMIX_RANK_WILDCARD);
        const pmix_info_t collect{PMIX_COLLECT_DATA, 0, {.type = PMIX_BOOL, .data = {.flag = true}}};
        check("PMIx_Fence", library_.fence(&all, 1, &collect, 1));
    }

    std::string get(Rank owner, const std::string& key) override {
        const Owned<pmix_value_t> value = find(owner, ("chorus." + key).c_str());
        if (!value || value->type != PMIX_BYTE_OBJECT)
            fail(Err::other, "the launcher has lost the {} that rank {} stored over PMIx", key, owner);
        const Owned<char> bytes(value->data.bo.bytes);
        return {bytes.get(), value->data.bo.size};
    }

    std::optional<int> host() override { return number(self_.rank, PMIX_NODEID); }

    void leave() override { library_.finalize(nullptr, 0); }
    void abort(int status) override { library_.abort(status, "a rank has ended the job", nullptr, 0); }

private:
    struct Free {
        void operator()(void* memory) const { std::free(memory); }
    };
    template <class T>
    using Owned = std::unique_ptr<T, Free>;

    void check(const char* name, pmix_status_t status) const {
        if (status == PMIX_SUCCESS) return;
        fail(Err::other, "the launcher cannot be reached: {} says {}", name, library_.error_string(status));
    }

    [[nodiscard]] pmix_proc_t in_our_job(pmix_rank_t member) const {
        pmix_proc_t named = self_;
        named.rank = member;
        return named;
    }

    [[nodiscard]] Owned<pmix_value_t> find(pmix_rank_t owner, const char* key) const {
        const pmix_proc_t named = in_our_job(owner);
        pmix_value_t* found = nullptr;
        return Owned<pmix_value_t>(library_.get(&named, key, nullptr, 0, &found) == PMIX_SUCCESS ? found : nullptr);
    }

    [[nodiscard]] std::optional<int> number(pmix_rank_t owner, const char* key) const {
        const Owned<pmix_value_t> value = find(owner, key);
        if (value && value->type == PMIX_INT) return value->data.integer;  // Not the standard's type, but Slurm's.
        return value && value->type == PMIX_UINT32 ? std::optional<int>(value->data.uint32) : std::nullopt;
    }

    PmixLibrary library_;
    pmix_proc_t self_{};
};

}  // namespace

std::unique_ptr<ProcessManager> connect_pmix() { return std::make_unique<Pmix>(); }

}  // namespace chorus
