/* Answers the questions of the world's model from the tape, and keeps a journal of the answers for replay. */

#define DISPROVE_WORLD(name) __wrap_##name
#define DISPROVE_WORLD_NAME(name) "__wrap_" #name

#include "facts.c"

#include "descriptors.c"

#include "files.c"

#include "variables.c"

#include "clock.c"

#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/syscall.h>

/* The sites of one unit, from its first. `World` in plan.rs has them too. */
enum { EVENT_SITE, LENGTH_SITE, BYTE_SITE, TIME_SITE };
/* Past these the world is kind, so that a loop which tries again comes to an end. */
enum { MOST_MISHAPS = 16, MOST_DELAYS = 32, MOST_NOTED_TRANSFERS = 4096 };
/* The latest start leaves a year before a time_t of 32 bits ends. */
enum { SPAN_OF_STARTS = 400000000, LONGEST_DELAY = 3600 };

static struct world {
    unsigned first_site, longest, mishaps, delays, transfers;
    int descriptors_are_files;
    FILE *own_input;
} world;

static void *disprove_keep(size_t size) { return __disprove_block(size); }

static void note_fact(struct disprove_fact fact) {
    struct exchange *exchange = disprove_exchange;
    if (exchange->mode & SEARCHING) return;
    uint64_t head[] = {fact.topic, fact.number, strlen(fact.name), fact.size}, at = exchange->journal_size;
    if (at > JOURNAL_BYTES || sizeof head + head[2] + head[3] > JOURNAL_BYTES - at) disprove_end(EXHAUSTED, 0);
    memcpy(exchange->journal + at, head, sizeof head);
    memcpy(exchange->journal + at + sizeof head, fact.name, head[2]);
    memcpy(exchange->journal + at + sizeof head + head[2], fact.bytes, head[3]);
    exchange->journal_size = at + sizeof head + head[2] + head[3];
}

/* From 0 to 7. Zero and most others mean that all goes well. */
static unsigned draw_event(void) { return __disprove_u8(world.first_site + EVENT_SITE) % 8; }

static void draw_contents(struct disprove_fact *fact) {
    unsigned size = __disprove_length(world.first_site + LENGTH_SITE, world.longest);
    char *bytes = __disprove_block(size + 1);
    for (unsigned at = 0; at < size; at++) {
        bytes[at] = __disprove_u8(world.first_site + BYTE_SITE);
        if (!bytes[at] && fact->topic == DISPROVE_VARIABLE) bytes[at] = 'a';
    }
    fact->bytes = bytes;
    fact->size = size;
}

static long long draw_transfer(struct disprove_question question) {
    unsigned event = draw_event();
    long long number = event == 6 ? -question.passing_error : event == 7 ? -question.lasting_error : 0;
    if (event == 5 && question.most > 1)
        number = 1 + __disprove_u16(world.first_site + EVENT_SITE) % (question.most - 1);
    world.mishaps += number < 0;
    return number;
}

static long long draw_delay(void) {
    unsigned event = draw_event();
    if (event < 6) return event == 5 ? -1 : 0;
    long long length = __disprove_u32(world.first_site + TIME_SITE);
    return event == 6 ? length % DISPROVE_SECOND : length % LONGEST_DELAY * DISPROVE_SECOND;
}

/* A call that the model lacks, such as mkstemp, may have made a real file in the scratch folder. */
static int is_in_scratch_folder(const char *path) {
    int error = errno, is_there = *path != '/' && !strstr(path, "..") && !syscall(SYS_faccessat, AT_FDCWD, path, F_OK);
    errno = error;
    return is_there;
}

static struct disprove_fact disprove_ask(struct disprove_question question) {
    struct disprove_fact fact = {question.topic, question.name, 0, "", 0};
    switch (question.topic) {
    case DISPROVE_UNMODELLED: break;
    case DISPROVE_FILE:
        if (is_in_scratch_folder(question.name)) disprove_ask_about(DISPROVE_UNMODELLED, "");
        if ((fact.number = draw_event() != 7)) draw_contents(&fact);
        break;
    case DISPROVE_READ_ONLY: fact.number = draw_event() == 7; break;
    case DISPROVE_VARIABLE:
        if ((fact.number = draw_event() != 0)) draw_contents(&fact);
        break;
    case DISPROVE_DESCRIPTOR:
        fact.number = world.descriptors_are_files;
        draw_contents(&fact);
        break;
    case DISPROVE_TRANSFER:
        if (world.mishaps >= MOST_MISHAPS || world.transfers++ >= MOST_NOTED_TRANSFERS) return fact;
        fact.number = draw_transfer(question);
        break;
    case DISPROVE_START:
        fact.number = DISPROVE_EARLIEST + __disprove_u32(world.first_site + TIME_SITE) % SPAN_OF_STARTS;
        break;
    case DISPROVE_DELAY:
        if (world.delays++ >= MOST_DELAYS) return fact;
        fact.number = draw_delay();
        break;
    }
    note_fact(fact);
    return fact;
}

/* Closes what the last run left open. Its streams may have buffers that are gone, so nothing is flushed. */
static void forget_world(void) {
    for (int descriptor = 0; descriptor < DISPROVE_MOST_DESCRIPTORS; descriptor++) {
        struct disprove_descriptor *known = &disprove_descriptors[descriptor];
        if (known->stream) {
            __fpurge(known->stream);
            DISPROVE_LIBC(int, fclose, void *)(known->stream);
        } else if (descriptor > 2 && known->kind >= DISPROVE_OF_FILE) {
            disprove_release(descriptor);
        }
        *known = (struct disprove_descriptor){DISPROVE_UNSEEN, 0, 0};
    }
    while (disprove_file_count) disprove_drop(&disprove_files[--disprove_file_count]);
    disprove_variables = NULL;
    disprove_clock = (struct disprove_clock){0, 0, 0, 0};
}

void __disprove_world(unsigned first_site, unsigned longest, int descriptors_are_files) {
    if (world.own_input) stdin = world.own_input;
    forget_world();
    world = (struct world){first_site, longest, 0, 0, 0, descriptors_are_files, stdin};
    disprove_exchange->journal_size = 0;
    disprove_has_world = 1;
    errno = 0;
}

void *__disprove_stream(const char *bytes, unsigned long size) {
    void *stream = disprove_stream_of(bytes, size);
    if (!stream) disprove_end(EXHAUSTED, 0);
    return stream;
}

int __disprove_descriptor(const char *bytes, unsigned long size) {
    int descriptor = disprove_descriptor_of(bytes, size, world.descriptors_are_files);
    if (descriptor < 0) disprove_end(EXHAUSTED, 0);
    return descriptor;
}
