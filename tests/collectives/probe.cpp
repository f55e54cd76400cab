// Makes the calls that a script asks for, so that it can read what the library says about them.
//
// CALLS lists words. An operation's name makes a checked call of it. These apply to the calls after them: a number is
// the length in units of 12 bytes; key=value goes into the communicator's info; `in_place`; `ordered`, for a
// non-commutative operation; and `nonblocking` or `persistent`.
#include <cstdlib>
#include <sstream>

#include "collectives/trial.hpp"

using namespace test;

CASE(make_calls) {
    const char* calls = std::getenv("CALLS");
    CHECK(calls != nullptr);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_name(comm, "probe");
    Plan plan;
    Form form = Form::blocking;
    std::istringstream words(calls);
    for (std::string word; words >> word;) {
        if (const std::size_t equals = word.find('='); equals != std::string::npos) {
            MPI_Info info = MPI_INFO_NULL;
            MPI_Info_create(&info);
            MPI_Info_set(info, word.substr(0, equals).c_str(), word.substr(equals + 1).c_str());
            MPI_Comm_set_info(comm, info);
            MPI_Info_free(&info);
        } else if (word[0] <= '9') {
            plan.length = std::stoi(word);
        } else if (word == "in_place") {
            plan.in_place = true;
        } else if (word == "ordered") {
            plan.combine = Combine::ordered;
        } else if (word == "nonblocking" || word == "persistent") {
            form = word == "persistent" ? Form::persistent : Form::nonblocking;
        } else {
            operation_named(word).trial(comm, plan)->run(form);
        }
    }
    MPI_Comm_free(&comm);
}
