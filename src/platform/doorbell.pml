/* A model, for spin, of sleeping and waking: doorbell.hpp, linux/wake.cpp and linux/event_wait.cpp, and
 * wait.cpp and sleepers.cpp of engine/progress/.
 *
 * Two threads of one process each wait for a message, and either may take in the other's. The second may be the
 * progress thread, which always sleeps on the doorbell. No sleep here has a time limit,
 * so a lost wake-up leaves a thread blocked for ever, which spin reports as an invalid end state.
 * Each FLAW_ macro leaves out a step of the code, and tests/abuse/spin_models.py checks that spin then finds a fault. */

#define THREADS 2
#define SLEEPER (_pid - 1)

/* The doorbell. */
byte word;
bool socket_named;

/* The kernel. */
bool on_futex[THREADS];
bool datagram;

/* What has arrived for each thread. */
bool in_inbox[THREADS];
bool in_socket[THREADS];
#define READABLE (in_socket[0] || in_socket[1])

/* The library lock, and what it covers. */
bool locked;
bool done[THREADS];
bool poll_wanted;
byte pollers;
bool on_doorbell[THREADS];
bool on_own_bell[THREADS];
bool woken[THREADS];
bool of_program[THREADS];
#define WATCHES(t) (on_doorbell[t] && of_program[t] && !woken[t])
#define PROGRAM_SLEEPS(t) (of_program[t] && (on_doorbell[t] || on_own_bell[t]))
bool network_watched;
bool has_network;

inline ring() {
    seen = word;
    if
    :: seen % 2 == 0
    :: else ->
        if
        :: atomic { word == seen -> word++ }
            if
            :: socket_named -> datagram = true
            :: else
            fi
            atomic { on_futex[0] = false; on_futex[1] = false }
        :: else
        fi
    fi
    seen = 0
}

/* A thread that is on its own bell goes on when it is marked as woken. */
inline wake(t) {
    woken[t] = true;
    if
    :: on_doorbell[t] -> ring()
    :: else
    fi
}

inline wake_if_due(t) {
    if
#ifndef FLAW_CONDITIONS_ARE_NOT_CHECKED
    :: !woken[t] && (on_doorbell[t] || on_own_bell[t]) && done[t] -> wake(t)
#endif
    :: !woken[t] && on_doorbell[t] && poll_wanted -> wake(t)
    :: else
    fi
}

inline review() {
    wake_if_due(0);
    wake_if_due(1);
    poll_wanted = false;
    if
#ifndef FLAW_NOBODY_TAKES_THE_DOORBELL
    :: pollers == 0 && !WATCHES(0) && !WATCHES(1) && !(of_program[0] && woken[0]) && !(of_program[1] && woken[1]) ->
        if
        :: PROGRAM_SLEEPS(0) -> wake(0)
        :: PROGRAM_SLEEPS(1) -> wake(1)
        :: else
        fi
#endif
    :: else
    fi
}

inline lock() { atomic { !locked -> locked = true } }
inline unlock() { review(); locked = false }

inline sleep() {
    /* The kernel compares and queues in one step. */
    atomic { on_futex[SLEEPER] = (word == armed) }
    !on_futex[SLEEPER]
}

inline sleep_watching() {
    network_watched = true;
    unlock();
    socket_named = true;
    if
#ifdef FLAW_WORD_IS_NOT_CHECKED
    :: true -> datagram || READABLE
#else
    :: word == armed -> datagram || READABLE
#endif
    :: else
    fi
    socket_named = false;
    datagram = false;
    lock();
    network_watched = false;
    if
#ifndef FLAW_NOBODY_TAKES_THE_NETWORK
    :: on_doorbell[0] && on_doorbell[1] -> ring()
#endif
    :: else
    fi
}

inline stand_down() {
    if
#ifdef FLAW_ALWAYS_DISARMS
    :: armed != 0 -> word = word & 254
#else
    :: armed != 0 && !on_doorbell[0] && !on_doorbell[1] -> word = word & 254
#endif
    :: else
    fi
    armed = 0
}

inline deliver(arrived, thread) { atomic { arrived -> arrived = false; done[thread] = true } }

inline go_to_sleep() {
    if
    :: of_program[SLEEPER] && WATCHES(1 - SLEEPER) ->
        on_own_bell[SLEEPER] = true;
        unlock();
        woken[SLEEPER];
        lock()
    :: else ->
        on_doorbell[SLEEPER] = true;
        if
        :: has_network && !network_watched -> sleep_watching()
        :: else -> unlock(); sleep(); lock()
        fi
    fi
    atomic { on_doorbell[SLEEPER] = false; on_own_bell[SLEEPER] = false; woken[SLEEPER] = false }
    stand_down()
}

inline idle() {
    if
    :: armed == 0 && of_program[SLEEPER] -> pollers++; unlock(); lock(); pollers--  /* Spinning or yielding. */
    :: armed == 0 ->
        pollers++; review(); pollers--;
        atomic { word = word | 1; armed = word }
#ifdef FLAW_NO_LAST_LOOK
        go_to_sleep()
#endif
    :: armed != 0 -> go_to_sleep()
    fi
}

proctype Thread() {
    byte armed, seen;
    lock();
    do
    :: done[SLEEPER] -> break
    :: else ->
        if
        :: deliver(in_inbox[0], 0); stand_down()
        :: deliver(in_inbox[1], 1); stand_down()
        :: deliver(in_socket[0], 0); stand_down()
        :: deliver(in_socket[1], 1); stand_down()
        :: else -> idle()
        fi
    od
    stand_down();
    unlock()
}

proctype Sender(byte thread) {
    byte seen;
    if
    :: in_inbox[thread] = true; ring()
    :: has_network -> in_socket[thread] = true
    fi
}

init {
    byte seen;
    atomic {
        if
        :: has_network = true
        :: skip
        fi
        of_program[0] = true;
        if
        :: of_program[1] = true
        :: skip
        fi
        run Thread(); run Thread(); run Sender(0); run Sender(1)
    }
    if
    :: on_futex[0] = false  /* A signal. */
    :: !has_network -> lock(); has_network = true;
        poll_wanted = on_doorbell[0] || on_doorbell[1]; unlock()  /* A third thread makes the network. */
    :: skip
    fi
}
