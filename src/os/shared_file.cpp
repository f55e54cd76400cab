#include "os/shared_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.hpp"

namespace chorus {

Descriptor create_shared_file(const char* name) {
    Descriptor file(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!file || fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK) != 0) fail_system("create the job's shared memory");
    return file;
}

void clear_shared_file(int file, Count offset) {
    if (fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, Count{1} << 62) != 0)
        fail_system("clear the job's shared memory");
}

void check_file_size_limit(Count size) {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    if (static_cast<rlim_t>(size) > limit.rlim_cur) {
        fail(Err::no_mem, "the job's shared memory spans {} KiB, more than `ulimit -f` allows", size / KiB);
    }
}

std::byte* map_shared(int file, Count offset, Count size) {
    check_file_size_limit(offset + size);
    // The file is sealed against shrinking, so EPERM means that it is large enough already.
    if (ftruncate(file, offset + size) != 0 && errno != EPERM) fail_system("size the job's shared memory");
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, offset);
    if (memory == MAP_FAILED) fail_system(text("map {} MiB of shared memory (see `ulimit -v`)", divide_up(size, MiB)));
    madvise(memory, size, MADV_DONTDUMP);  // Dumping core would fill in every untouched page.
    return static_cast<std::byte*>(memory);
}

void prefault(void* memory, Count size) {
    constexpr int populate_read =
        22;  // MADV_POPULATE_READ, which older headers lack. Shared pages become writable too.
    const Count into_page = reinterpret_cast<Aint>(memory) % sysconf(_SC_PAGESIZE);
    madvise(displace(memory, -into_page), size + into_page, populate_read);
}

}  // namespace chorus
