chorus_mpi_program(random_programs main.cpp settings.cpp failures.cpp program.cpp step.cpp communicator.cpp buffer.cpp
    constructors.cpp topologies.cpp traffic.cpp messages.cpp rings.cpp sparse_exchange.cpp blocks.cpp short_floats.cpp
    collectives.cpp reductions.cpp window.cpp epochs.cpp files.cpp callbacks.cpp)

# test_random(NAME RANKS n SEED first PROGRAMS count [THREADS n] [FLAGS for mpiexec...] [WRAPPER word...] LABELS label...)
function(test_random name)
    cmake_parse_arguments(test "" "RANKS;SEED;PROGRAMS;THREADS" "FLAGS;WRAPPER;LABELS" ${ARGN})
    set(name random_programs.${name}.${test_RANKS})
    string(JOIN " " mpiexec $<TARGET_FILE:mpiexec> ${test_FLAGS})
    set(variables RANDOM_SEED=${test_SEED} RANDOM_PROGRAMS=${test_PROGRAMS} RANDOM_THREADS=${test_THREADS}
        RANDOM_MPIEXEC=${mpiexec})
    add_test(NAME ${name}
        COMMAND mpiexec ${test_FLAGS} -n ${test_RANKS} ${test_WRAPPER} ${CMAKE_CROSSCOMPILING_EMULATOR}
                $<TARGET_FILE:random_programs>)
    set_tests_properties(${name} PROPERTIES TIMEOUT 1800 ENVIRONMENT "${variables}" LABELS "random;${test_LABELS}")
endfunction()

test_random(plain RANKS 4 SEED 1000 PROGRAMS 10 LABELS mpi)
test_random(plain RANKS 7 SEED 2000 PROGRAMS 6 LABELS mpi)
test_random(threads RANKS 4 SEED 3000 PROGRAMS 3 THREADS 3 LABELS mpi threads)
test_random(sides RANKS 2 SEED 3500 PROGRAMS 4 THREADS 3 FLAGS --set side_workers=4 LABELS shm threads)
test_random(checked RANKS 5 SEED 4000 PROGRAMS 3 FLAGS --check LABELS mpi)
test_random(cramped RANKS 5 SEED 5000 PROGRAMS 3 LABELS mpi
    FLAGS --set eager_limit=64 --set unexpected_limit=4KiB --set inbox_slots=8 --set progress_thread=1
          --set side_workers=2 --set split_gather_limit=0)
test_random(hosts RANKS 5 SEED 6000 PROGRAMS 6 LABELS network
    FLAGS --launcher fork --host a:2,b:3 --set interfaces=lo --set coll_relay_degree=1 --set side_workers=3)
test_random(tree RANKS 9 SEED 7000 PROGRAMS 3 FLAGS --set coll_tree=always --set split_gather_limit=4
    --set alltoall_stream_from=0 LABELS shm)
test_random(in_turn RANKS 4 SEED 8000 PROGRAMS 1 LABELS network
    FLAGS --launcher fork --host a:2,b:2 --set interfaces=lo --profile ${CMAKE_CURRENT_BINARY_DIR}/in_turn.html
    WRAPPER sh -c [["$0" && RANDOM_SEED=8001 "$0" && RANDOM_THREADS=2 "$0"]])
