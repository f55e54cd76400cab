// An audit module for the loader (see rtld-audit(7)), which swaps in Chorus's libraries wherever a program would find
// another MPI's. Unlike LD_LIBRARY_PATH it also beats DT_RPATH and dlopen by path, and a script cannot undo it by
// setting up its own search path. It lies in lib/chorus/, beside the folder of each interface.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "static_tls.h"
#include "symbols.h"

static bool starts_with(const char* text, const char* start) { return strncmp(text, start, strlen(start)) == 0; }

// Our library of that name, or null. The loader holds its lock, so one buffer is enough.
static char* stand_in_for(const char* name) {
    static char path[PATH_MAX];
    static const char* const interfaces[] = {"standard", "mpich", "openmpi"};
    Dl_info module;
    if (dladdr(path, &module) == 0) return NULL;
    const int folder_length = (int)(basename(module.dli_fname) - module.dli_fname);

    // The file libmpi.so.40.30.4 has the soname libmpi.so.40.
    const char* version = strstr(name, ".so.");
    if (version == NULL) return NULL;
    const int version_length = (int)(strchrnul(version + strlen(".so."), '.') - version);

    // Cray puts GCC's release into the name, as in libmpi_gnu_123.so.12. Any release will do.
    const char* gnu = strstr(name, "_gnu_");
    const char* release = gnu != NULL ? gnu + strlen("_gnu_") : name;
    const bool has_release = gnu != NULL && release + strspn(release, "0123456789") == version;
    const int stem_length = (int)((has_release ? release - 1 : version) - name);

    for (size_t i = 0; i < sizeof interfaces / sizeof *interfaces; ++i) {
        snprintf(path, sizeof path, "%.*s%s/%.*s%.*s", folder_length, module.dli_fname, interfaces[i], stem_length,
                 name, version_length, version);
        if (access(path, R_OK) == 0) return path;
    }
    return NULL;
}

static bool variable_is(const char* name, const char* value) {
    const char* actual = getenv(name);
    return strcmp(actual != NULL ? actual : "", value) == 0;
}

// Rank 0 speaks for a job of several. What a rank starts after MPI_Init has an empty ticket, and is its own business.
static bool speaks_for_job(void) {
    return variable_is("CHORUS_JOB_RANK", "0") && !variable_is("CHORUS_JOB_SIZE", "1") &&
           !variable_is("CHORUS_JOB", "");
}

// Tools that wrap an MPI, and the stubs in serial builds of programs, define MPI_Init but not PMPI_Init.
static bool is_foreign_mpi(const struct link_map* object) {
    const char* name = basename(object->l_name);
    if (starts_with(name, "libmpi.so.") || starts_with(name, "libmpich.so.")) return stand_in_for(name) == NULL;
    if (*name == '\0' || !defines(object, "PMPI_Init") || !speaks_for_job()) return false;
    const char* soname = soname_of(object);
    return soname == NULL || stand_in_for(soname) == NULL;
}

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

// A path counts only if there is such a file, because mpi4py tries the name of each MPI to learn which one is there.
char* la_objsearch(const char* name, uintptr_t* cookie, unsigned stage) {
    (void)cookie;
    (void)stage;
    static char file[PATH_MAX];
    if (!starts_with(basename(name), "libmpi")) return (char*)name;
    if (strchr(name, '/') != NULL && realpath(name, file) == NULL) return (char*)name;
    char* ours = stand_in_for(strchr(name, '/') != NULL ? basename(file) : name);
    return ours != NULL ? ours : (char*)name;
}

unsigned la_objopen(struct link_map* object, Lmid_t space, uintptr_t* cookie) {
    (void)cookie;
    if (is_foreign_mpi(object)) {
        dprintf(STDERR_FILENO,
                "chorus: this program is not running on Chorus, which has nothing to take the place of %s; "
                "rebuild it with Chorus's mpicc\n",
                object->l_name);
    }
    if (space == LM_ID_BASE) make_room_for_static_tls(object);
    return 0;
}
