// Descriptors and streams. Each is a real one, of a file in memory, so that fstat, lseek, mmap and stdio agree.

enum { DISPROVE_MOST_DESCRIPTORS = 200, DISPROVE_OWN_DESCRIPTORS = 256 };
enum { DISPROVE_PEEK = 2, DISPROVE_DONT_WAIT = 0x40, DISPROVE_WAIT_ALL = 0x100, DISPROVE_NO_SIGNAL = 0x4000 };

static struct disprove_descriptor {
    enum { DISPROVE_UNSEEN, DISPROVE_NOT_OURS, DISPROVE_OF_FILE, DISPROVE_OF_PEER } kind;
    int was_peeked;
    void *stream;
} disprove_descriptors[DISPROVE_MOST_DESCRIPTORS];

static int disprove_control(int descriptor, int command, int value) {
    return DISPROVE_LIBC(int, fcntl, int, int, ...)(descriptor, command, value);
}

static long disprove_seek(int descriptor, long offset, int whence) {
    return DISPROVE_LIBC(long, lseek, int, long, int)(descriptor, offset, whence);
}

static int disprove_release(int descriptor) { return DISPROVE_LIBC(int, close, int)(descriptor); }

static int disprove_memory_file(const char *bytes, __SIZE_TYPE__ size) {
    int descriptor = DISPROVE_LIBC(int, memfd_create, const char *, unsigned)("world", 0);
    if (descriptor < 0) return disprove_unmodelled();
    if (size) DISPROVE_LIBC(long, pwrite, int, const void *, __SIZE_TYPE__, long)(descriptor, bytes, size, 0);
    return descriptor;
}

static int disprove_own(int descriptor, int is_file, void *stream) {
    if (descriptor < 0 || descriptor >= DISPROVE_MOST_DESCRIPTORS) {
        disprove_release(descriptor);
        return disprove_unmodelled();
    }
    disprove_descriptors[descriptor] =
        (struct disprove_descriptor){is_file ? DISPROVE_OF_FILE : DISPROVE_OF_PEER, 0, stream};
    return descriptor;
}

int disprove_descriptor_of(const char *bytes, __SIZE_TYPE__ size, int is_file) {
    return disprove_own(disprove_memory_file(bytes, size), is_file, 0);
}

static void disprove_name(int descriptor, char name[12]) {
    DISPROVE_LIBC(int, snprintf, char *, __SIZE_TYPE__, const char *, ...)(name, 12, "%d", descriptor);
}

// A number that the code did not open is one that its caller did. NULL if it can be no descriptor.
static struct disprove_descriptor *disprove_adopted(int descriptor) {
    if (descriptor < 0 || descriptor >= DISPROVE_MOST_DESCRIPTORS) return 0;
    struct disprove_descriptor *known = &disprove_descriptors[descriptor];
    if (known->kind != DISPROVE_UNSEEN) return known;
    int error = *disprove_errno();
    known->kind = DISPROVE_NOT_OURS;
    if (descriptor == 0 || disprove_control(descriptor, 1 /* F_GETFD */, 0) < 0) {
        char name[12];
        disprove_name(descriptor, name);
        struct disprove_fact fact = disprove_ask_about(DISPROVE_DESCRIPTOR, name);
        int made = disprove_memory_file(fact.bytes, fact.size);
        if (made != descriptor) {
            DISPROVE_LIBC(int, dup2, int, int)(made, descriptor);
            disprove_release(made);
        }
        disprove_own(descriptor, fact.number != 0, 0);
    }
    *disprove_errno() = error;
    return known;
}

// How many of `most` bytes a call moves, or -1.
static long disprove_transfer(const char *call, int descriptor, long most, int flags, int lasting_error) {
    struct disprove_question question = {DISPROVE_TRANSFER, call, 0, 0, lasting_error};
    if (disprove_descriptors[descriptor].kind == DISPROVE_OF_PEER) {
        int waits = !(flags & DISPROVE_DONT_WAIT) && !(disprove_control(descriptor, 3 /* F_GETFL */, 0) & 04000);
        question.most = waits && flags & DISPROVE_WAIT_ALL ? 0 : most;
        question.passing_error = waits ? DISPROVE_EINTR : DISPROVE_EAGAIN;
    }
    long long moved = disprove_ask(question).number;
    if (moved == -DISPROVE_ECONNRESET) disprove_seek(descriptor, 0, 2 /* SEEK_END */);
    return moved < 0 ? disprove_failure(-moved) : moved > 0 && moved < most ? moved : most;
}

// The sanitizer checks the bytes that these are given.
void *disprove_checked_fill(void *, int, __SIZE_TYPE__) __asm__("memset");
void *disprove_checked_move(void *, const void *, __SIZE_TYPE__) __asm__("memmove");
int disprove_checked_compare(const void *, const void *, __SIZE_TYPE__) __asm__("memcmp");

static long disprove_take(const char *call, int descriptor, void *to, __SIZE_TYPE__ size, int flags, int error) {
    struct disprove_descriptor *known = &disprove_descriptors[descriptor];
    long at = disprove_seek(descriptor, 0, 1 /* SEEK_CUR */), count = disprove_seek(descriptor, 0, 2) - at;
    disprove_seek(descriptor, at, 0);
    count = count < 0 ? 0 : (__SIZE_TYPE__)count < size ? count : (long)size;
    // What was seen to have arrived stays there.
    if (size && !known->was_peeked) count = disprove_transfer(call, descriptor, count, flags, error);
    if (count <= 0) return count;
    // A little at a time, so that a report names the object that ends, and not the one after it.
    for (long done = 0; done < count; done += 16)
        disprove_checked_fill((char *)to + done, 0, count - done < 16 ? count - done : 16);
    count = DISPROVE_LIBC(long, read, int, void *, __SIZE_TYPE__)(descriptor, to, count);
    if (flags & DISPROVE_PEEK) {
        known->was_peeked = 1;
        disprove_seek(descriptor, at, 0);
    }
    return count;
}

static long disprove_give_away(const char *call, int descriptor, const void *from, __SIZE_TYPE__ size, int flags) {
    long count = (long)size < 0 ? -1UL / 2 : size;
    disprove_checked_compare(from, from, count);
    return size ? disprove_transfer(call, descriptor, count, flags, DISPROVE_EIO) : 0;
}

long DISPROVE_WORLD(read)(int descriptor, void *to, __SIZE_TYPE__ size) {
    if (disprove_in_world()) {
        struct disprove_descriptor *known = disprove_adopted(descriptor);
        if (!known) return disprove_failure(DISPROVE_EBADF);
        if (known->kind != DISPROVE_NOT_OURS) return disprove_take("read", descriptor, to, size, 0, DISPROVE_EIO);
        if (descriptor == 1 || descriptor == 2) return 0;
    }
    return DISPROVE_LIBC(long, read, int, void *, __SIZE_TYPE__)(descriptor, to, size);
}

long DISPROVE_WORLD(write)(int descriptor, const void *from, __SIZE_TYPE__ size) {
    if (disprove_in_world()) {
        struct disprove_descriptor *known = disprove_adopted(descriptor);
        if (!known) return disprove_failure(DISPROVE_EBADF);
        if (known->kind == DISPROVE_OF_PEER) return disprove_give_away("write", descriptor, from, size, 0);
    }
    return DISPROVE_LIBC(long, write, int, const void *, __SIZE_TYPE__)(descriptor, from, size);
}

// 0 if the descriptor may stand for a socket, with these flags.
static int disprove_socket(int descriptor, int flags) {
    struct disprove_descriptor *known = disprove_adopted(descriptor);
    if (!known || disprove_control(descriptor, 1 /* F_GETFD */, 0) < 0) return disprove_failure(DISPROVE_EBADF);
    flags &= ~(DISPROVE_PEEK | DISPROVE_DONT_WAIT | DISPROVE_WAIT_ALL | DISPROVE_NO_SIGNAL);
    return known->kind == DISPROVE_NOT_OURS || flags ? disprove_unmodelled() : 0;
}

long DISPROVE_WORLD(recvfrom)(int descriptor, void *to, __SIZE_TYPE__ size, int flags, void *peer, unsigned *room) {
    if (!disprove_in_world())
        return DISPROVE_LIBC(long, recvfrom, int, void *, __SIZE_TYPE__, int, void *, unsigned *)(
            descriptor, to, size, flags, peer, room);
    if (disprove_socket(descriptor, flags)) return -1;
    long count = disprove_take("recv", descriptor, to, size, flags, DISPROVE_ECONNRESET);
    if (count >= 0 && peer && room) {
        // A struct sockaddr_in, with an address that is kept for examples.
        static const struct { unsigned short family; unsigned char rest[14]; } sender = {2, {192, 0, 192, 0, 2, 1}};
        disprove_checked_move(peer, &sender, *room < sizeof sender ? *room : sizeof sender);
        *room = sizeof sender;
    }
    return count;
}

long DISPROVE_WORLD(recv)(int descriptor, void *to, __SIZE_TYPE__ size, int flags) {
    return DISPROVE_WORLD(recvfrom)(descriptor, to, size, flags, 0, 0);
}

long DISPROVE_WORLD(sendto)(int descriptor, const void *from, __SIZE_TYPE__ size, int flags, const void *peer,
                            unsigned peer_size) {
    if (!disprove_in_world())
        return DISPROVE_LIBC(long, sendto, int, const void *, __SIZE_TYPE__, int, const void *, unsigned)(
            descriptor, from, size, flags, peer, peer_size);
    if (disprove_socket(descriptor, flags)) return -1;
    // A datagram goes whole or not at all.
    return disprove_give_away("send", descriptor, from, size, peer ? DISPROVE_WAIT_ALL : flags);
}

long DISPROVE_WORLD(send)(int descriptor, const void *from, __SIZE_TYPE__ size, int flags) {
    return DISPROVE_WORLD(sendto)(descriptor, from, size, flags, 0, 0);
}

int DISPROVE_WORLD(close)(int descriptor) {
    if (disprove_in_world()) {
        if (descriptor < 0 || descriptor >= DISPROVE_MOST_DESCRIPTORS) return disprove_failure(DISPROVE_EBADF);
        struct disprove_descriptor *known = &disprove_descriptors[descriptor];
        int is_callers = known->kind == DISPROVE_UNSEEN, error = *disprove_errno();
        known->kind = DISPROVE_NOT_OURS;
        if (is_callers) {
            if (descriptor > 2) disprove_release(descriptor);
            *disprove_errno() = error;
            return 0;
        }
    }
    return disprove_release(descriptor);
}

void *DISPROVE_WORLD(fdopen)(int descriptor, const char *mode) {
    struct disprove_descriptor *known = disprove_in_world() ? disprove_adopted(descriptor) : 0;
    void *stream = DISPROVE_LIBC(void *, fdopen, int, const char *)(descriptor, mode);
    if (known && stream && descriptor > 2) known->stream = stream;
    return stream;
}

void *disprove_stream_of(const char *bytes, __SIZE_TYPE__ size) {
    return DISPROVE_WORLD(fdopen)(disprove_descriptor_of(bytes, size, 1), "r+");
}

int DISPROVE_WORLD(fclose)(void *stream) {
    for (int descriptor = 0; stream && descriptor < DISPROVE_MOST_DESCRIPTORS; descriptor++) {
        if (disprove_descriptors[descriptor].stream != stream) continue;
        disprove_descriptors[descriptor] = (struct disprove_descriptor){DISPROVE_NOT_OURS, 0, 0};
    }
    return DISPROVE_LIBC(int, fclose, void *)(stream);
}
