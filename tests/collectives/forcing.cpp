#include "collectives/forcing.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <map>

#include "collectives/trial.hpp"

namespace test {

void force(MPI_Comm comm, const std::string& operation, const std::string& algorithm) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, ("coll_" + operation).c_str(), algorithm.c_str());
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
}

std::string standard_error_of(const std::function<void()>& action) {
    const int original = dup(STDERR_FILENO);
    const int file = memfd_create("stderr", 0);
    dup2(file, STDERR_FILENO);
    action();
    dup2(original, STDERR_FILENO);
    std::string written(lseek(file, 0, SEEK_END), '\0');
    CHECK_EQ(pread(file, written.data(), written.size(), 0), std::ssize(written));
    close(file);
    close(original);
    return written;
}

const std::vector<std::string>& algorithms_of(const std::string& operation) {
    static std::map<std::string, std::vector<std::string>> known;  // The warning comes only once.
    std::vector<std::string>& names = known[operation];
    if (!names.empty()) return names;

    MPI_Comm alone = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_SELF, &alone);
    force(alone, operation, "?");
    const std::string warning =
        standard_error_of([&] { operation_named(operation).trial(alone, {})->run(Form::blocking); });
    MPI_Comm_free(&alone);
    const std::string lead = "algorithms are:";
    CHECK(warning.find(lead) != std::string::npos);
    for (std::size_t at = warning.find(lead) + lead.size(); warning.at(at) != '\n'; ++at) {
        if (warning[at] == ' ') names.emplace_back();
        if (warning[at] != ' ' && warning[at] != ',') names.back() += warning[at];
    }
    return names;
}

void for_each_algorithm(const std::string& operation, const std::function<void(MPI_Comm, const std::string&)>& action) {
    for (const std::string& algorithm : algorithms_of(operation)) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        force(comm, operation, algorithm);
        context.assign("in ").append(operation).append(" by ").append(algorithm);
        action(comm, algorithm);
        MPI_Comm_free(&comm);
    }
}

}  // namespace test
