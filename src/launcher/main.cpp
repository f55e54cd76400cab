#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "base/text.hpp"
#include "boot/job_directory.hpp"
#include "boot/job_page.hpp"

int main(int /*argc*/, char** argv) {
    using namespace chorus;
    const int size = std::atoi(argv[2]);
    const JobMemory memory = create_job_memory(size, size > 2);
    const JobDirectory directory({memory.page->id, {mix(memory.page->id, 1), 2}, size},
                                 std::vector(size, memory.page->id));
    const auto inherit = [](int number) {
        struct stat file{};
        fstat(number, &file);
        fcntl(number, F_SETFD, 0);
        return InheritedFile{number, file.st_ino};
    };
    for (int rank = 0; rank < size; ++rank) {
        setenv(job_variable,
               Ticket{getpid(), inherit(*memory.file), inherit(directory.file()), rank, rank}.spelling().c_str(), 1);
        if (fork() != 0) continue;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        cpu_set_t cpus;
        CPU_ZERO(&cpus);
        CPU_SET(rank * 2 / size, &cpus);
        sched_setaffinity(0, sizeof cpus, &cpus);
        execvp(argv[3], argv + 3);
        _exit(127);
    }
    for (int status = 0; wait(&status) > 0;) {
        if (status != 0) return 1;
    }
}
