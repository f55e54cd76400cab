#include "runtime/job_page.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/raw_bytes.hpp"
#include "os/system.hpp"

namespace chorus {

JobMemory create_job_memory(int size, int cpus, bool short_of_cpus) {
    const bool oversubscribed = short_of_cpus || size > cpus;
    Descriptor file = create_shared_file(job_memory_name);
    const auto id = draw_random<std::uint64_t>();
    auto* page = new (map_shared(*file, 0, JobPage::bytes_for(size))) JobPage{
        .version = protocol_version, .size = size, .id = id, .launcher = getpid(), .oversubscribed = oversubscribed};
    if (oversubscribed) page->oversubscribed_kernel = kernel_id();
    page->ranks_per_cpu = static_cast<int>(divide_up(size, std::max(cpus, 1)));
    return {std::move(file), page};
}

JobMemory open_job_memory(Descriptor file) {
    JobPage head{};
    if (pread(*file, &head, sizeof head, 0) != sizeof head) fail_system("read the job's shared memory");
    if (head.version != protocol_version) {
        fail(Err::other, "mpiexec speaks protocol {} and this library {}: they are from different releases of Chorus",
             head.version, protocol_version);
    }
    auto* page = reinterpret_cast<JobPage*>(map_shared(*file, 0, JobPage::bytes_for(head.size)));
    return {std::move(file), page};
}

}  // namespace chorus
