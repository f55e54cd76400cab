// What the tests of dynamic processes share.
#pragma once

#include <dirent.h>
#include <mpi.h>

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

inline int size_of(MPI_Comm comm) {
    int size = 0;
    MPI_Comm_size(comm, &size);
    return size;
}

inline int rank_in(MPI_Comm comm) {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

inline int remote_size_of(MPI_Comm comm) {
    int size = 0;
    MPI_Comm_remote_size(comm, &size);
    return size;
}

/// Every rank sends to every rank of the (remote) group, a short message and a long one. True if all arrive intact.
inline bool all_pairs_talk(MPI_Comm comm) {
    int inter = 0;
    MPI_Comm_test_inter(comm, &inter);
    const int partners = inter != 0 ? remote_size_of(comm) : size_of(comm);
    const int rank = rank_in(comm);
    bool intact = true;
    for (const int length : {1, 20'000}) {
        std::vector<int> sent(partners * length);
        std::vector<int> received(sent.size());
        for (int i = 0; i < partners * length; ++i) sent[i] = 1000 * rank + i / length;
        MPI_Alltoall(sent.data(), length, MPI_INT, received.data(), length, MPI_INT, comm);
        for (int i = 0; i < partners * length; ++i) intact &= received[i] == 1000 * (i / length) + rank;
    }
    return intact;
}

/// The same between the odd and even ranks, over an intercommunicator that is made from their groups.
inline bool odd_and_even_ranks_talk(MPI_Comm comm) {
    MPI_Group all;
    MPI_Group halves[2];
    MPI_Comm_group(comm, &all);
    for (const int parity : {0, 1}) {
        int range[][3] = {{parity, size_of(comm) - 1, 2}};
        MPI_Group_range_incl(all, 1, range, &halves[parity]);
    }
    const int own = rank_in(comm) % 2;
    MPI_Comm between;
    MPI_Intercomm_create_from_groups(halves[own], 1, halves[1 - own], 1, "halves", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                                     &between);
    const bool intact = all_pairs_talk(between);
    MPI_Comm_disconnect(&between);
    for (MPI_Group* group : {&all, &halves[0], &halves[1]}) MPI_Group_free(group);
    return intact;
}

inline int entries_in(const char* folder) {
    int entries = 0;
    DIR* listing = opendir(folder);
    if (listing == nullptr) return -1;
    while (readdir(listing) != nullptr) ++entries;
    closedir(listing);
    return entries;
}

class Info {
public:
    Info(std::initializer_list<std::pair<const char*, std::string>> entries) {
        MPI_Info_create(&handle);
        for (const auto& [key, value] : entries) MPI_Info_set(handle, key, value.c_str());
    }
    Info(const Info&) = delete;
    Info& operator=(const Info&) = delete;
    ~Info() { MPI_Info_free(&handle); }

    MPI_Info handle = MPI_INFO_NULL;
};
