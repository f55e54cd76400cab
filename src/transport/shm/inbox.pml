/* A model, for spin, of inbox.hpp: two senders write frames of every size to one small inbox, whose counts wrap around.
 *
 * The owner asserts that each frame is whole and in order. Everybody sleeps whenever the code allows it, so after a
 * lost wake-up everything stops before the owner has been served. A doorbell is reduced to what platform/doorbell.pml shows of it.
 * Define SLOTS, as 2 or 4, and FRAMES: how many are written, all but one by the first sender.
 * Define DYING, and the last sender may die at any step. The launcher then tells the owner, which mends its inbox.
 * Each FLAW_ macro leaves out a step of the code, and tests/abuse/spin_models.py checks that spin then finds a fault. */

#define SENDERS 2
#define OWNER SENDERS

/* Bytes are cache lines here, and a frame of size 0 fits in its slot. As in the code, twice the largest payload is
 * three quarters of the data ring at most. The slots' lag is more than the code's quarter, which would be no lag here. */
#define SLOT_LAG 2
#define DATA 8
#define DATA_LAG (DATA / 4)
#define LARGEST 3
#define FIRST_SLOT 254
#define FIRST_BYTE 254

typedef Position { byte slots = FIRST_SLOT; byte bytes = FIRST_BYTE }
typedef Slot { byte ready = FIRST_SLOT - SLOTS; byte from; byte size; byte number; byte end_bytes }

Position claimed, consumed;
byte blocked_senders;
Slot slot[SLOTS];
byte data[DATA];
bool armed[SENDERS + 1]; /* Ringing clears it, and sleeping lasts until it is clear. */
short intent[SENDERS] = -1;
bool dead, news, served;

#define MINUS(a, b) (((a) + 256 - (b)) % 256)
#define SLOT(end) slot[MINUS(end.slots, 1) % SLOTS]
#define PAYLOAD(end, size) (MINUS(end.bytes, size) % DATA)
#define FILLER SENDERS
#define STAMP(from, number) (1 + (from) + SENDERS * (number))

inline copy(to, source) { atomic { to.slots = source.slots; to.bytes = source.bytes } }

/* Spin takes states that differ only in a dead variable for different. */
inline forget(position) { atomic { position.slots = 0; position.bytes = 0 } }

inline after(end, start, size) {
    atomic {
        end.bytes = (start.bytes + size + (size > DATA - start.bytes % DATA -> DATA - start.bytes % DATA : 0)) % 256;
        end.slots = (start.slots + 1) % 256
    }
}

#ifdef FLAW_ONLY_SLOTS_ARE_COUNTED
#define KNOWN_FREE (MINUS(end.slots, known.slots) <= SLOTS)
#else
#define KNOWN_FREE (MINUS(end.slots, known.slots) <= SLOTS && MINUS(end.bytes, known.bytes) <= DATA)
#endif

inline look_again() {
    do
    :: atomic { forget(start); forget(end); copy(known, consumed) }
        copy(start, claimed);
        if
        :: known.slots == consumed.slots -> break
        :: else
        fi
    od
    after(end, start, size)
}

inline find_room() {
    look_again();
    if
    :: KNOWN_FREE
    :: else ->
        if
        :: (blocked_senders >> id & 1) == 0 -> blocked_senders = blocked_senders | 1 << id
        :: else
        fi
#ifndef FLAW_NO_LOOK_AFTER_BLOCKING
        look_again()
#endif
    fi
}

#ifdef DYING
#define SHOW(value) intent[id] = value
#define WHILE_ALIVE provided (_pid == 1 || !dead)
#else
#define SHOW(value) skip
#define WHILE_ALIVE
#endif

proctype Sender(byte id, frames) WHILE_ALIVE {
    Position start, end, known;
    byte number, size, i;
next:
    if
    :: number == frames -> goto finished
    :: else
    fi
    if
    :: size = 0
    :: size = LARGEST
    fi
try_write:
    armed[id] = true;
    copy(start, claimed);
    do
    :: after(end, start, size);
        if
        :: KNOWN_FREE
        :: else -> find_room()
        fi
        if
        :: KNOWN_FREE
        :: atomic { else -> forget(start); forget(end) } !armed[id]; goto try_write
        fi
#ifndef FLAW_DYING_NO_INTENT
        SHOW(end.slots);
#endif
        atomic {
            if
            :: claimed.slots == start.slots && claimed.bytes == start.bytes -> copy(claimed, end); forget(start); break
            :: else -> copy(start, claimed)
            fi
        }
        SHOW(-1)
    od
    atomic {
        for (i : 1 .. size) { data[PAYLOAD(end, size) + i - 1] = STAMP(id, number) }
        i = 0;
        SLOT(end).from = id; SLOT(end).size = size; SLOT(end).number = number; SLOT(end).end_bytes = end.bytes
    }
    /* The store is only a release, so the look at the doorbell may overtake it. */
    if
    :: SLOT(end).ready = end.slots; armed[OWNER] = false
    :: !armed[OWNER] -> SLOT(end).ready = end.slots
    fi
    atomic { number++; size = 0; forget(end) }
    goto next;
finished:
    atomic { forget(known); armed[id] = false }
}

inline publish() {
    if
    :: MINUS(read.slots, published.slots) < SLOT_LAG && MINUS(read.bytes, published.bytes) < DATA_LAG
    :: else ->
        atomic { copy(published, read); copy(consumed, read) }
        atomic { woken = blocked_senders; blocked_senders = 0 }
        atomic { armed[0] = armed[0] && !(woken & 1); armed[1] = armed[1] && !(woken & 2); woken = 0 }
    fi
}

#define HAS_FRAME (slot[read.slots % SLOTS].ready == (read.slots + 1) % 256)

#define READY(end) (SLOT(end).ready == end.slots)

/* Where the code gives up and is called again, this waits until the live sender is out of the way. */
inline mend() {
    copy(last, claimed);
    do
    :: last.slots == read.slots -> break
    :: else ->
        if
        :: READY(last)
        :: else ->
            intent[0] != last.slots || READY(last);
#ifdef FLAW_DYING_NO_SECOND_LOOK
            SLOT(last).ready = MINUS(last.slots, 1)
#endif
        fi
        atomic {
            if
            :: READY(last) && SLOT(last).size > 0 -> last.bytes = MINUS(SLOT(last).end_bytes, SLOT(last).size)
            :: READY(last) && SLOT(last).size == 0
            :: else -> SLOT(last).from = FILLER; SLOT(last).size = 1; SLOT(last).end_bytes = last.bytes; SLOT(last).ready = last.slots
            fi
            last.slots = MINUS(last.slots, 1)
        }
    od
    atomic { forget(last); mended = true }
}

proctype Launcher() {
    dead = true;
    news = true;
    armed[OWNER] = false
}

proctype Owner() {
    Position read, published, last;
    byte expected[SENDERS], size, woken, i;
    bool mended;
    do
    :: expected[0] == FRAMES - 1 && (expected[1] == 1 || mended) -> break
    :: else ->
        armed[OWNER] = true;
        if
#ifndef FLAW_DYING_NO_MENDING
        :: news && !mended -> mend()
#endif
        :: HAS_FRAME ->
            atomic {
                armed[OWNER] = false;
                read.slots = (read.slots + 1) % 256;
                size = SLOT(read).size;
                read.bytes = (size > 0 -> SLOT(read).end_bytes : read.bytes)
            }
#ifdef FLAW_ROOM_IS_FREED_EARLY
            publish();
#endif
            atomic {
                if
                :: SLOT(read).from == FILLER
                :: else ->
                    assert(SLOT(read).size == size && SLOT(read).number == expected[SLOT(read).from]);
                    for (i : 1 .. size) { assert(data[PAYLOAD(read, size) + i - 1] == STAMP(SLOT(read).from, SLOT(read).number)) }
                    expected[SLOT(read).from]++
                fi
                i = 0; size = 0
            }
            publish()
        :: else ->
            if
#ifndef FLAW_SLEEPS_ON_A_CLAIMED_SLOT
            :: claimed.slots != read.slots -> HAS_FRAME || (news && !mended) /* Sleeps with a limit, and looks again. */
#endif
            :: else -> !armed[OWNER]
            fi
        fi
    od
    served = true
}

init {
    atomic {
        run Sender(0, FRAMES - 1); run Sender(1, 1); run Owner();
#ifdef DYING
        run Launcher()
#endif
    }
    /* A dead sender stops anywhere, so end states say nothing: search with -E. */
    timeout;
    assert(served)
}
