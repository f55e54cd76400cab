#include "support/cases.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace test {
namespace {

struct Case {
    std::string name;
    void (*run)();
};

std::vector<Case>& cases() {
    static std::vector<Case> all;
    return all;
}

std::string running = "main";

void run(const Case& one) {
    running = one.name;
    context.clear();
    one.run();
    MPI_Barrier(MPI_COMM_WORLD);  // One case's wildcards must not catch the next one's messages.
}

}  // namespace

bool add_case(const char* name, void (*run)()) {
    cases().push_back({name, run});
    return true;
}

void fail(const char* file, int line, const std::string& what) {
    std::fprintf(stderr, "%s:%d: FAILED in %s on rank %d of %d: %s %s\n", file, line, running.c_str(), rank, size,
                 what.c_str(), context.c_str());
    MPI_Abort(MPI_COMM_WORLD, 1);
    std::abort();
}

void check_error(int code, int error_class, const char* fragment, const char* file, int line) {
    int actual_class = 0;
    int length = 0;
    char message[MPI_MAX_ERROR_STRING];
    MPI_Error_class(code, &actual_class);
    MPI_Error_string(code, message, &length);
    if (actual_class == error_class && std::string(message).find(fragment) != std::string::npos) return;
    fail(file, line, "expected class " + show(error_class) + " with " + show(fragment) + ", but got " + show(+message));
}

}  // namespace test

int main(int argc, char** argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, test::thread_level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &test::rank);
    MPI_Comm_size(MPI_COMM_WORLD, &test::size);
    CHECK_EQ(provided, test::thread_level);
    CHECK(!test::cases().empty());
    if (argc == 1) std::ranges::for_each(test::cases(), test::run);
    for (int i = 1; i < argc; ++i) {
        const auto named = std::ranges::find(test::cases(), argv[i], &test::Case::name);
        if (named == test::cases().end()) test::fail(__FILE__, __LINE__, "there is no case " + test::show(argv[i]));
        test::run(*named);
    }
    return MPI_Finalize();
}
