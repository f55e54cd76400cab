// A harness for programs that run on several ranks. Its main initializes MPI, runs on every rank the cases named on
// the command line (or all), and ends the job at the first failed check. MPI errors are fatal unless a case expects
// them.
#pragma once

#include <mpi.h>

#include <string>
#include <type_traits>

namespace test {

inline int rank = 0;  ///< In MPI_COMM_WORLD.
inline int size = 0;

/// What main asks for. A program may set it in a static initializer.
inline int thread_level = MPI_THREAD_SINGLE;

/// Printed with a failure, to say which of a loop's inputs it was.
inline thread_local std::string context;

bool add_case(const char* name, void (*run)());
[[noreturn]] void fail(const char* file, int line, const std::string& what);

template <class T>
std::string show(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
        return std::to_string(value);
    } else if constexpr (std::is_convertible_v<T, std::string>) {
        return '"' + std::string(value) + '"';
    } else {
        return "(a value)";
    }
}

template <class Actual, class Expected>
void check_equal(const Actual& actual, const Expected& expected, const char* expression, const char* file, int line) {
    if (!(actual == expected)) fail(file, line, expression + (" is " + show(actual)) + ", not " + show(expected));
}

void check_error(int code, int error_class, const char* fragment, const char* file, int line);

/// Makes errors on `comm` return, for its lifetime.
class ErrorsReturn {
public:
    explicit ErrorsReturn(MPI_Comm comm = MPI_COMM_WORLD) : comm_(comm) {
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    }
    ErrorsReturn(const ErrorsReturn&) = delete;
    ErrorsReturn& operator=(const ErrorsReturn&) = delete;
    ~ErrorsReturn() { MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL); }

private:
    MPI_Comm comm_;
};

}  // namespace test

#define CASE(name)                                                \
    static void name();                                           \
    static const bool name##_added = test::add_case(#name, name); \
    static void name()

#define CHECK(condition) ((condition) ? void() : test::fail(__FILE__, __LINE__, #condition " is false"))
#define CHECK_EQ(actual, ...) test::check_equal((actual), (__VA_ARGS__), #actual, __FILE__, __LINE__)

/// The call returns an error of this class, whose string contains `fragment`.
#define CHECK_ERROR(call, error_class, fragment) test::check_error((call), error_class, fragment, __FILE__, __LINE__)
