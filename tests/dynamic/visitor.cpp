// The other job in the tests: spawned, or started separately. Its first argument is its part.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "dynamic/helpers.hpp"

namespace {

MPI_Comm parent = MPI_COMM_NULL;

void require(bool condition) {
    if (!condition) MPI_Abort(MPI_COMM_WORLD, 99);
}

MPI_Comm merged(MPI_Comm between, int high) {
    MPI_Comm all;
    MPI_Intercomm_merge(between, high, &all);
    return all;
}

void talk(MPI_Comm between, int high) {
    require(all_pairs_talk(between));
    MPI_Comm all = merged(between, high);
    MPI_Comm_disconnect(&between);
    require(all_pairs_talk(all));
    MPI_Comm_disconnect(&all);
    MPI_Comm_get_parent(&parent);
    require(parent == MPI_COMM_NULL);
}

void describe(char** arguments) {
    char name[MPI_MAX_OBJECT_NAME];
    char folder[500];
    int unused = 0;
    int* program = nullptr;
    MPI_Errhandler handler;
    MPI_Comm_get_name(parent, name, &unused);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &unused);
    MPI_Comm_get_errhandler(parent, &handler);
    const char* gift = std::getenv("GIFT");
    std::string line = std::string(name) + " program " + std::to_string(*program) + " in " +
                       getcwd(folder, sizeof folder) + " gift " + (gift != nullptr ? gift : "none") +
                       (handler == MPI_ERRORS_RETURN ? " returns " : " fatal ");
    for (; *arguments != nullptr; ++arguments) line += std::string("[") + *arguments + "]";
    MPI_Send(line.c_str(), static_cast<int>(line.size()) + 1, MPI_CHAR, 0, 0, parent);
    MPI_Comm_disconnect(&parent);
}

void meet_siblings(bool younger) {
    MPI_Comm with_parents = merged(parent, 1);
    MPI_Comm between;
    MPI_Intercomm_create(younger ? MPI_COMM_WORLD : with_parents, 0, with_parents, 0, 5, &between);
    require(all_pairs_talk(between));
    MPI_Comm all = merged(between, younger);
    require(all_pairs_talk(all) && odd_and_even_ranks_talk(all));
    for (MPI_Comm* comm : {&all, &between, &with_parents, &parent}) MPI_Comm_disconnect(comm);
}

MPI_Comm spawn(const char* program, const char* part, const std::string& detail = "", MPI_Info info = MPI_INFO_NULL) {
    const char* arguments[] = {part, detail.c_str(), nullptr};
    MPI_Comm children;
    MPI_Comm_spawn(program, const_cast<char**>(arguments), 1, info, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    return children;
}

void count_generations(const char* program, int still_to_come) {
    int generations = 0;
    if (still_to_come > 0)
        MPI_Bcast(&generations, 1, MPI_INT, 0, spawn(program, "forebear", std::to_string(still_to_come - 1)));
    ++generations;
    MPI_Bcast(&generations, 1, MPI_INT, MPI_ROOT, parent);
}

/// Prints the port's name, publishes it if there is a `service`, and talks to one client.
void serve(const char* service) {
    char port[MPI_MAX_PORT_NAME] = "";
    if (rank_in(MPI_COMM_WORLD) == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        if (service != nullptr) MPI_Publish_name(service, MPI_INFO_NULL, port);
        std::printf("%s\n", port);
        std::fflush(stdout);
    }
    MPI_Comm clients;
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &clients);
    talk(clients, 0);
}

/// Without a `service`, the port's name comes on standard input.
void visit(const char* service) {
    char port[MPI_MAX_PORT_NAME] = "";
    if (rank_in(MPI_COMM_WORLD) == 0) {
        require(service != nullptr ? MPI_Lookup_name(service, MPI_INFO_NULL, port) == MPI_SUCCESS
                                   : std::fgets(port, sizeof port, stdin) != nullptr);
    }
    MPI_Comm servers;
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &servers);
    if (rank_in(MPI_COMM_WORLD) == 0) std::printf("met %d\n", remote_size_of(servers));
    talk(servers, 1);
}

/// Publishes a name that another job has too, and must find its own.
void publish_again(const char* service) {
    char port[MPI_MAX_PORT_NAME] = "";
    if (rank_in(MPI_COMM_WORLD) == 0) MPI_Publish_name(service, MPI_INFO_NULL, "ours");
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Lookup_name(service, MPI_INFO_NULL, port);
    require(std::string(port) == "ours");
}

}  // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    const std::string part = argv[1];
    if (part == "talk") talk(parent, 1);
    if (part == "describe") describe(argv + 2);
    if (part == "elder" || part == "younger") meet_siblings(part == "younger");
    if (part == "forebear") count_generations(argv[0], std::stoi(argv[2]));
    if (part == "serve") serve(argv[2]);
    if (part == "visit") visit(argv[2]);
    if (part == "publish") publish_again(argv[2]);
    if (part == "disconnect" || part == "free") {
        MPI_Barrier(parent);
        part == "free" ? MPI_Comm_free(&parent) : MPI_Comm_disconnect(&parent);
    }
    if (part == "spawn")
        talk(spawn(argv[0], argv[2], "",
                   argc > 4 ? Info{{"host", argv[3]}, {"launcher", argv[4]}}.handle : MPI_INFO_NULL),
             0);
    if (part == "die") std::raise(SIGKILL);
    if (part == "abandon") {
        spawn(argv[0], "talk");
        _exit(3);
    }
    MPI_Finalize();
}
