// Paths. Each stands for a file in memory, which the C library opens by its name under /proc/self/fd.

enum { DISPROVE_MOST_FILES = 64, DISPROVE_LONGEST_NAME = 255 };
enum { DISPROVE_WRITES = 3, DISPROVE_CREATES = 0100, DISPROVE_IS_NEW = 0200, DISPROVE_EMPTIES = 01000 };

static struct disprove_file {
    char *path;
    enum { DISPROVE_UNASKED, DISPROVE_MISSING, DISPROVE_PRESENT } state;
    int contents, was_asked_to_write, is_read_only;
    char real_path[32];
} disprove_files[DISPROVE_MOST_FILES];
static int disprove_file_count;

static int disprove_starts(const char *text, const char *start) {
    return __builtin_strncmp(text, start, __builtin_strlen(start)) == 0;
}

static struct disprove_file *disprove_file_at(const char *path) {
    __SIZE_TYPE__ length = __builtin_strlen(path), in_name = 0;
    for (__SIZE_TYPE__ at = 0; at < length && in_name <= DISPROVE_LONGEST_NAME; at++)
        in_name = path[at] == '/' ? 0 : in_name + 1;
    if (length == 0 || in_name > DISPROVE_LONGEST_NAME) {
        disprove_failure(length ? DISPROVE_ENAMETOOLONG : DISPROVE_ENOENT);
        return 0;
    }
    for (int index = 0; index < disprove_file_count; index++)
        if (__builtin_strcmp(disprove_files[index].path, path) == 0) return &disprove_files[index];
    // What the system itself writes cannot hold just any bytes, and neither can a folder.
    int is_special = disprove_starts(path, "/dev/") || disprove_starts(path, "/proc/") ||
                     disprove_starts(path, "/sys/") || path[length - 1] == '/' || path[length - 1] == '.';
    if (is_special || disprove_file_count == DISPROVE_MOST_FILES) {
        disprove_unmodelled();
        return 0;
    }
    struct disprove_file *file = &disprove_files[disprove_file_count++];
    *file = (struct disprove_file){__builtin_strcpy(disprove_keep(length + 1), path), DISPROVE_UNASKED, 0, 0, 0, ""};
    return file;
}

static void disprove_fill_file(struct disprove_file *file, const char *bytes, __SIZE_TYPE__ size) {
    int made = disprove_memory_file(bytes, size);
    file->state = DISPROVE_PRESENT;
    file->contents = disprove_control(made, 0 /* F_DUPFD */, DISPROVE_OWN_DESCRIPTORS);
    disprove_release(made);
    disprove_name(file->contents, __builtin_strcpy(file->real_path, "/proc/self/fd/") + 14);
}

static void disprove_drop(struct disprove_file *file) {
    if (file->state == DISPROVE_PRESENT) disprove_release(file->contents);
    file->state = DISPROVE_MISSING;
}

static int disprove_exists(struct disprove_file *file) {
    if (file->state == DISPROVE_UNASKED) {
        struct disprove_fact fact = disprove_ask_about(DISPROVE_FILE, file->path);
        file->state = DISPROVE_MISSING;
        if (fact.number) disprove_fill_file(file, fact.bytes, fact.size);
    }
    return file->state == DISPROVE_PRESENT;
}

// The file as open() would find it with these flags, or NULL and an error.
static struct disprove_file *disprove_found(const char *path, int flags) {
    struct disprove_file *file = disprove_file_at(path);
    if (!file) return 0;
    int how = flags & (DISPROVE_CREATES | DISPROVE_IS_NEW | DISPROVE_EMPTIES), error = 0;
    int was_there = how == (DISPROVE_CREATES | DISPROVE_EMPTIES) ? file->state == DISPROVE_PRESENT : disprove_exists(file);
    if (!was_there && !(flags & DISPROVE_CREATES)) error = DISPROVE_ENOENT;
    else if (was_there && flags & DISPROVE_CREATES && flags & DISPROVE_IS_NEW) error = DISPROVE_EEXIST;
    else if (!was_there || flags & DISPROVE_WRITES) {
        if (!file->was_asked_to_write++) file->is_read_only = disprove_ask_about(DISPROVE_READ_ONLY, path).number;
        error = file->is_read_only ? DISPROVE_EROFS : 0;
    }
    if (error) return disprove_failure(error), (struct disprove_file *)0;
    if (!was_there) disprove_fill_file(file, "", 0);
    return file;
}

static const char *disprove_real_path(const char *path, int flags) {
    if (__builtin_strcmp(path, "/dev/null") == 0) return path;
    struct disprove_file *file = disprove_found(path, flags);
    return file ? file->real_path : 0;
}

int DISPROVE_WORLD(open)(const char *path, int flags, ...) {
    int (*real)(const char *, int, ...) = DISPROVE_LIBC(int, open64, const char *, int, ...);
    if (!disprove_in_world()) {
        __builtin_va_list rest;
        __builtin_va_start(rest, flags);
        unsigned mode = __builtin_va_arg(rest, unsigned);
        __builtin_va_end(rest);
        return real(path, flags, mode);
    }
    if (!(path = disprove_real_path(path, flags))) return -1;
    return disprove_own(real(path, flags & ~(DISPROVE_CREATES | DISPROVE_IS_NEW), 0), 1, 0);
}

int DISPROVE_WORLD(creat)(const char *path, unsigned mode) {
    return DISPROVE_WORLD(open)(path, 1 | DISPROVE_CREATES | DISPROVE_EMPTIES, mode);
}

void *DISPROVE_WORLD(fopen)(const char *path, const char *mode) {
    void *(*real)(const char *, const char *) = DISPROVE_LIBC(void *, fopen64, const char *, const char *);
    if (!disprove_in_world()) return real(path, mode);
    char plain[3] = {mode[0], __builtin_strchr(mode, '+') ? '+' : 0, 0};
    int flags = (plain[1] || *mode != 'r') | (*mode != 'r' ? DISPROVE_CREATES : 0) |
                (*mode == 'w' ? DISPROVE_EMPTIES : 0) | (__builtin_strchr(mode, 'x') ? DISPROVE_IS_NEW : 0);
    // The C library would refuse a NULL path too, and not crash.
    if (!path || (*mode != 'r' && *mode != 'w' && *mode != 'a')) return disprove_failure(DISPROVE_EINVAL), (void *)0;
    if (!(path = disprove_real_path(path, flags))) return 0;
    void *stream = real(path, plain);
    return disprove_own(stream ? DISPROVE_LIBC(int, fileno, void *)(stream) : -1, 1, stream) < 0 ? 0 : stream;
}

extern void *disprove_stdin __asm__("stdin"), *disprove_stdout __asm__("stdout"), *disprove_stderr __asm__("stderr");

void *DISPROVE_WORLD(freopen)(const char *path, const char *mode, void *stream) {
    void *(*real)(const char *, const char *, void *) = DISPROVE_LIBC(void *, freopen64, const char *, const char *, void *);
    if (!disprove_in_world()) return real(path, mode, stream);
    if (!path) return stream;
    int is_output = stream == disprove_stdout || stream == disprove_stderr;
    if (stream != disprove_stdin && !is_output) return disprove_unmodelled(), (void *)0;
    void *opened = DISPROVE_WORLD(fopen)(path, mode);
    if (!opened) return 0;
    // What is printed still goes where it went, so the file would not hold it.
    return is_output ? stream : (disprove_stdin = opened);
}

#define DISPROVE_STATUS(name, real_name)                                               \
    int DISPROVE_WORLD(name)(const char *path, void *status) {                         \
        if (!disprove_in_world()) return DISPROVE_LIBC(int, name, const char *, void *)(path, status); \
        int (*real)(const char *, void *) = DISPROVE_LIBC(int, real_name, const char *, void *); \
        if (!(path = disprove_real_path(path, 0))) return -1;                          \
        return real && real(path, status) == 0 ? 0 : disprove_unmodelled();            \
    }
DISPROVE_STATUS(stat, stat)
DISPROVE_STATUS(lstat, stat)
DISPROVE_STATUS(stat64, stat64)
DISPROVE_STATUS(lstat64, stat64)

int DISPROVE_WORLD(access)(const char *path, int mode) {
    if (!disprove_in_world()) return DISPROVE_LIBC(int, access, const char *, int)(path, mode);
    return disprove_real_path(path, mode & 2 /* W_OK */) ? 0 : -1;
}

int DISPROVE_WORLD(unlink)(const char *path) {
    if (!disprove_in_world()) return DISPROVE_LIBC(int, unlink, const char *)(path);
    struct disprove_file *file = disprove_found(path, 1);
    if (file) disprove_drop(file);
    return file ? 0 : -1;
}

int DISPROVE_WORLD(remove)(const char *path) {
    return disprove_in_world() ? DISPROVE_WORLD(unlink)(path) : DISPROVE_LIBC(int, remove, const char *)(path);
}

int DISPROVE_WORLD(rename)(const char *old_path, const char *new_path) {
    if (!disprove_in_world()) return DISPROVE_LIBC(int, rename, const char *, const char *)(old_path, new_path);
    struct disprove_file *from = disprove_found(old_path, 1);
    struct disprove_file *to = from ? disprove_found(new_path, 1 | DISPROVE_CREATES | DISPROVE_EMPTIES) : 0;
    if (to && to != from) {
        DISPROVE_LIBC(int, dup2, int, int)(from->contents, to->contents);
        disprove_drop(from);
    }
    return to ? 0 : -1;
}

extern __typeof__(DISPROVE_WORLD(open)) DISPROVE_WORLD(open64) __attribute__((alias(DISPROVE_WORLD_NAME(open))));
extern __typeof__(DISPROVE_WORLD(creat)) DISPROVE_WORLD(creat64) __attribute__((alias(DISPROVE_WORLD_NAME(creat))));
extern __typeof__(DISPROVE_WORLD(fopen)) DISPROVE_WORLD(fopen64) __attribute__((alias(DISPROVE_WORLD_NAME(fopen))));
extern __typeof__(DISPROVE_WORLD(freopen)) DISPROVE_WORLD(freopen64)
    __attribute__((alias(DISPROVE_WORLD_NAME(freopen))));
