// The clock. It never goes back, and it goes on by itself, so that a wait for it ends.

enum { DISPROVE_SECOND = 1000000, DISPROVE_EARLIEST = 1700000000 };

// All but the start are in microseconds.
static struct disprove_clock { long long start, awake, asleep, step; } disprove_clock;

static void disprove_tick(void) {
    if (!disprove_clock.start) {
        long long start = disprove_ask_about(DISPROVE_START, "").number;
        disprove_clock.start = start ? start : DISPROVE_EARLIEST;
        disprove_clock.step = 1000;
    }
    long long delay = disprove_ask_about(DISPROVE_DELAY, "").number;
    disprove_clock.awake += delay > 0 ? delay : delay == 0 ? disprove_clock.step : 0;
    if (delay == 0 && disprove_clock.step < DISPROVE_SECOND / 2) disprove_clock.step *= 2;
}

// `which` is as for clock_gettime.
static long long disprove_reading(int which) {
    disprove_tick();
    if (which == 2 || which == 3) return disprove_clock.awake;
    int is_date = which == 0 || which == 5;
    long long start = is_date ? disprove_clock.start : 60 + (disprove_clock.start - DISPROVE_EARLIEST) / 50;
    return start * DISPROVE_SECOND + disprove_clock.awake + disprove_clock.asleep;
}

long DISPROVE_WORLD(time)(long *copy) {
    if (!disprove_in_world()) return DISPROVE_LIBC(long, time, long *)(copy);
    long now = disprove_reading(0) / DISPROVE_SECOND;
    return copy ? *copy = now : now;
}

long DISPROVE_WORLD(clock)(void) {
    return disprove_in_world() ? (long)disprove_reading(2) : DISPROVE_LIBC(long, clock, void)();
}

static int disprove_tell(long *seconds_and_rest, long long now, long in_a_microsecond) {
    seconds_and_rest[0] = now / DISPROVE_SECOND;
    seconds_and_rest[1] = now % DISPROVE_SECOND * in_a_microsecond;
    return 0;
}

int DISPROVE_WORLD(gettimeofday)(long *now, void *zone) {
    int result = DISPROVE_LIBC(int, gettimeofday, long *, void *)(now, zone);
    return disprove_in_world() && now ? disprove_tell(now, disprove_reading(0), 1) : result;
}

int DISPROVE_WORLD(clock_gettime)(int which, long *now) {
    int result = DISPROVE_LIBC(int, clock_gettime, int, long *)(which, now);
    return disprove_in_world() && result == 0 ? disprove_tell(now, disprove_reading(which), 1000) : result;
}

unsigned DISPROVE_WORLD(sleep)(unsigned seconds) {
    if (!disprove_in_world()) return DISPROVE_LIBC(unsigned, sleep, unsigned)(seconds);
    disprove_clock.asleep += (long long)seconds * DISPROVE_SECOND;
    return 0;
}

int DISPROVE_WORLD(usleep)(unsigned microseconds) {
    if (!disprove_in_world()) return DISPROVE_LIBC(int, usleep, unsigned)(microseconds);
    disprove_clock.asleep += microseconds;
    return 0;
}

int DISPROVE_WORLD(nanosleep)(const long *length, long *left) {
    if (!disprove_in_world()) return DISPROVE_LIBC(int, nanosleep, const long *, long *)(length, left);
    if (length[0] < 0 || length[1] < 0 || length[1] > 999999999) return disprove_failure(DISPROVE_EINVAL);
    if (length[0] > DISPROVE_EARLIEST) return disprove_unmodelled();
    disprove_clock.asleep += (long long)length[0] * DISPROVE_SECOND + (length[1] + 999) / 1000;
    return 0;
}
