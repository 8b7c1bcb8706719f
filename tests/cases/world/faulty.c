// Each function has one fault, on the line that is marked, and needs the outside world to show it.
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

int last_letter(FILE *in) {
    char line[40];
    if (!fgets(line, sizeof line, in)) return -1;
    return line[strlen(line) - 1]; // fails
}

int first_setting(void) {
    FILE *file = fopen("/etc/example.conf", "r");
    int first = fgetc(file); // fails
    fclose(file);
    return first;
}

void save_score(int score) {
    FILE *file = fopen("scores.txt", "w");
    fprintf(file, "%d\n", score); // fails
    fclose(file);
}

int whole_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) return -1;
    fseek(file, 0, SEEK_END);
    long size = ftell(file);
    rewind(file);
    char *text = malloc(size + 1);
    size_t got = fread(text, 1, size, file);
    fclose(file);
    text[got + 1] = 0; // fails
    int first = text[0];
    free(text);
    return first;
}

int copy_by_size(int file) {
    struct stat status;
    char text[64];
    if (fstat(file, &status) != 0) return -1;
    return read(file, text, status.st_size) > 0 && text[0]; // fails
}

int ignores_errors(const char *path) {
    char text[16];
    int file = open(path, O_RDONLY);
    if (file < 0) return -1;
    ssize_t got = read(file, text, sizeof text - 1);
    close(file);
    text[got] = 0; // fails
    return text[0];
}

int framed(int client) {
    uint8_t length, body[32];
    if (recv(client, &length, 1, 0) != 1) return -1;
    return recv(client, body, length, MSG_WAITALL) == length; // fails
}

int after_short_read(int client) {
    char text[8];
    ssize_t first = read(client, text, sizeof text);
    if (first <= 0 || first == sizeof text) return 0;
    return read(client, text + first, sizeof text) > 0; // fails
}

struct link {
    int socket;
};

int stored_descriptor(const struct link *link) {
    char text[4];
    ssize_t got = recv(link->socket, text, sizeof text, 0);
    if (got > 0) text[got] = 0; // fails
    return got > 0;
}

int threads_wanted(void) {
    const char *text = getenv("THREADS");
    return 64 / (text ? atoi(text) : 1); // fails
}

size_t name_length(void) {
    return strlen(getenv("USER")); // fails
}

long rate(long count) {
    time_t start = time(NULL);
    return (count & 255) / (time(NULL) - start); // fails
}

int warn_list(int level, const char *format, va_list values) {
    char text[48];
    vsprintf(text, format, values); // fails
    return level > 0 && text[0];
}

int main(int argc, char **argv) {
    static const char *const kinds[] = {"text", "image", "sound"};
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!file) return 1;
    int magic = getc(file), kind = getc(file);
    fclose(file);
    if (magic == 'K' && kind >= 0 && kind <= 3) puts(kinds[kind]); // fails
    return 0;
}
