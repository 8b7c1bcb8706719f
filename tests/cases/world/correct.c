// No real system makes these fail. Their asserts say what one promises.
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

int sizes_agree(const char *path) {
    struct stat by_name, by_descriptor;
    if (stat(path, &by_name) != 0 || !S_ISREG(by_name.st_mode)) return -1;
    FILE *file = fopen(path, "rb");
    if (!file) return -1;
    long count = 0;
    while (getc(file) != EOF) count++;
    assert(feof(file) && ftell(file) == count && by_name.st_size == count);
    assert(fstat(fileno(file), &by_descriptor) == 0 && by_descriptor.st_size == count);
    assert(fseek(file, 0, SEEK_END) == 0 && ftell(file) == count);
    return fclose(file);
}

void reads_what_it_wrote(unsigned char byte) {
    FILE *out = fopen("state.new", "wb"), *in;
    if (!out) return;
    fputc(byte, out);
    if (fclose(out) != 0 || rename("state.new", "state") != 0) return;
    assert(access("state.new", F_OK) != 0);
    if (!(in = fopen("state", "rb"))) return;
    assert(getc(in) == byte && getc(in) == EOF);
    fclose(in);
    if (remove("state") == 0) assert(open("state", O_RDONLY) < 0 && errno == ENOENT);
}

int mapped(int file) {
    struct stat status;
    if (fstat(file, &status) != 0 || status.st_size == 0) return -1;
    unsigned char *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0), last;
    if (bytes == MAP_FAILED) return -1;
    assert(lseek(file, -1, SEEK_END) == status.st_size - 1);
    if (read(file, &last, 1) == 1) assert(last == bytes[status.st_size - 1]);
    return munmap(bytes, status.st_size);
}

int echo_all(int client) {
    char text[16];
    size_t used = 0;
    while (used < sizeof text) {
        ssize_t got = read(client, text + used, sizeof text - used);
        if (got < 0 && errno == EINTR) continue;
        assert(got >= -1 && got <= (ssize_t)(sizeof text - used) && (got >= 0 || errno != EAGAIN));
        if (got <= 0) break;
        used += got;
    }
    for (size_t sent = 0; sent < used;) {
        ssize_t put = send(client, text + sent, used - sent, MSG_NOSIGNAL);
        if (put < 0) return -1;
        assert(put > 0 && (size_t)put <= used - sent);
        sent += put;
    }
    return 0;
}

void peeks(int client) {
    char seen[4], taken[4];
    ssize_t count = recv(client, seen, sizeof seen, MSG_PEEK);
    if (count > 0) assert(recv(client, taken, count, 0) == count && memcmp(seen, taken, count) == 0);
}

void own_pipe(char byte) {
    int ends[2];
    char back;
    if (pipe(ends) != 0) return;
    assert(write(ends[1], &byte, 1) == 1 && read(ends[0], &back, 1) == 1 && back == byte);
    close(ends[0]);
    close(ends[1]);
}

size_t variables_stay(void) {
    if (setenv("MODE", "fast", 1) == 0) assert(strcmp(getenv("MODE"), "fast") == 0);
    return getenv("HOME") ? strlen(getenv("HOME")) : 0;
}

void time_goes_on(void) {
    struct timeval now;
    struct timespec first, second;
    time_t start = time(NULL);
    clock_gettime(CLOCK_MONOTONIC, &first);
    sleep(2);
    clock_gettime(CLOCK_MONOTONIC, &second);
    gettimeofday(&now, NULL);
    assert(second.tv_sec >= first.tv_sec + 2 && second.tv_nsec < 1000000000 && now.tv_usec < 1000000);
    while (time(NULL) < start + 5) continue;
}

int trusts_the_kernel(void) {
    static const char *const states[] = {"off", "on"};
    FILE *file = fopen("/sys/class/gpio/gpio4/value", "r");
    int state = getc(file) - '0';
    fclose(file);
    return states[state][1];
}

int note(FILE *log, const char *format, ...) {
    char text[32];
    va_list values;
    va_start(values, format);
    int length = vsnprintf(text, sizeof text, format, values);
    va_end(values);
    return length < 0 ? -1 : fputs(text, log);
}
