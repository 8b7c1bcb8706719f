// ---- The outside world. It lives in memory, and knows only the facts that it is given. ----
// It includes no header and finds the C library's functions by name, so the code under test may have its own.

enum disprove_topic {
    DISPROVE_UNMODELLED, // The code asked for something that this world cannot answer.
    DISPROVE_FILE,       // 1 and its bytes, or 0 if it is missing.
    DISPROVE_READ_ONLY,  // 1 if nothing can be written at this path.
    DISPROVE_VARIABLE,   // 1 and its value, or 0 if it is not set.
    DISPROVE_DESCRIPTOR, // Its bytes. 1 for a file, and 0 for a pipe or a socket.
    DISPROVE_TRANSFER,   // How many bytes one call moves: 0 for all that it can, or -errno.
    DISPROVE_START,      // The time, in seconds.
    DISPROVE_DELAY       // The microseconds before a reading of the clock: 0 for a few, and -1 for none.
};

struct disprove_fact {
    enum disprove_topic topic;
    const char *name;
    long long number;
    const char *bytes;
    __SIZE_TYPE__ size;
};

// A transfer may stop short of `most` bytes, or fail with one of two errors. 0 rules each out.
struct disprove_question {
    enum disprove_topic topic;
    const char *name;
    long most;
    int passing_error, lasting_error;
};

static struct disprove_fact disprove_ask(struct disprove_question question);
static void *disprove_keep(__SIZE_TYPE__ size);
static int disprove_has_world;

void *disprove_dlsym(void *, const char *) __asm__("dlsym") __attribute__((weak));
int *disprove_errno(void) __asm__("__errno_location");

#define DISPROVE_LIBC(result, name, ...)                                                          \
    (__extension__({                                                                              \
        static void *found;                                                                       \
        (result(*)(__VA_ARGS__))(found ? found : (found = disprove_dlsym((void *)-1, #name)));    \
    }))

enum {
    DISPROVE_EPERM = 1, DISPROVE_ENOENT = 2, DISPROVE_EINTR = 4, DISPROVE_EIO = 5, DISPROVE_EBADF = 9,
    DISPROVE_EAGAIN = 11, DISPROVE_EEXIST = 17, DISPROVE_EINVAL = 22, DISPROVE_EROFS = 30,
    DISPROVE_ENAMETOOLONG = 36, DISPROVE_ECONNRESET = 104
};

static struct disprove_fact disprove_ask_about(enum disprove_topic topic, const char *name) {
    return disprove_ask((struct disprove_question){topic, name, 0, 0, 0});
}

static int disprove_failure(int error) {
    *disprove_errno() = error;
    return -1;
}

static int disprove_unmodelled(void) {
    disprove_ask_about(DISPROVE_UNMODELLED, "");
    return disprove_failure(DISPROVE_EPERM);
}

// Only a sandbox gives EPERM here, and this call may be about to hide it.
static int disprove_in_world(void) {
    if (disprove_has_world && *disprove_errno() == DISPROVE_EPERM) disprove_unmodelled();
    return disprove_has_world;
}
