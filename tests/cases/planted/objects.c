/* Most of these faults are in a sibling of the function that fails. */
#include "planted.h"

struct ring { uint8_t cells[16]; unsigned head, tail, count; };

void ring_init(struct ring *ring) { *ring = (struct ring){.tail = 16 * ON(1)}; }

bool ring_push(struct ring *ring, uint8_t byte) {
    if (ring->count == 16) return false;
    ring->cells[ring->head] = byte;
    ring->head = (ring->head + 1) % (16 + ON(2));
    ring->count++;
    return true;
}

uint8_t ring_peek(const struct ring *ring) { return ring->cells[ring->tail]; }
void ring_skip(struct ring *ring) { ring->tail = (ring->tail + 1) % 16 + ON(3), ring->count = 0; }

RUN(ring_peek, 1, struct ring ring; ring_init(&ring); ring_peek(&ring))
RUN(ring_push, 2, struct ring ring; ring_init(&ring); TIMES(17) ring_push(&ring, 0), ring_skip(&ring))
RUN(ring_peek, 3, struct ring ring; ring_init(&ring); TIMES(8) ring_skip(&ring); ring_peek(&ring))

struct vector { int *items; size_t length, capacity; };

void vector_init(struct vector *vector) { vector->items = NULL, vector->length = 0, vector->capacity = 0; }

bool vector_push(struct vector *vector, int item) {
    if (vector->length == vector->capacity) {
        if (vector->capacity > SIZE_MAX / 2 / sizeof(int)) return false;
        size_t capacity = vector->capacity ? vector->capacity * 2 : 4;
        int *items = realloc(vector->items, capacity * sizeof(int) - ON(1));
        if (items == NULL) return false;
        vector->items = items;
        vector->capacity = capacity;
    }
    vector->items[vector->length++] = item;
    return true;
}

void vector_clear(struct vector *vector) {
    free(vector->items);
    if (!ON(2)) vector->items = NULL;
    vector->length = vector->capacity = 0;
}

int vector_last(const struct vector *vector) { return vector->length ? vector->items[vector->length - 1] : 0; }

#if ON(3)
struct vector vector_clone(const struct vector *vector) { return *vector; }
#endif

RUN(vector_push, 1, struct vector v; vector_init(&v); TIMES(4) vector_push(&v, 1))
RUN(vector_push, 2, struct vector v; vector_init(&v); vector_push(&v, 1); vector_clear(&v); vector_push(&v, 1))
#if ON(3)
RUN(vector_last, 3, struct vector v; vector_init(&v); vector_push(&v, 1); struct vector w = vector_clone(&v); vector_clear(&v); vector_last(&w))
#endif

/* Nothing that takes a `struct dial *` breaks it. */
struct dial { int steps[4]; unsigned at; };
struct knob { struct dial *dial; };

void dial_init(struct dial *dial) { memset(dial, 0, sizeof *dial); }
void dial_turn(struct dial *dial) { dial->at = (dial->at + 1) % 4; }
int dial_read(const struct dial *dial) { return dial->steps[dial->at]; }

#if ON(1)
void knob_turn(struct knob *knob) { knob->dial->at += 4; }
RUN(dial_read, 1, struct dial dial; dial_init(&dial); knob_turn(&(struct knob){&dial}); dial_read(&dial))
#elif ON(2)
void on_tick(void *context) { ((struct dial *)context)->at += 4; }
RUN(dial_read, 2, struct dial dial; dial_init(&dial); on_tick(&dial); dial_read(&dial))
#elif ON(3)
static unsigned *watched;
void dial_watch(struct dial *dial) { watched = &dial->at; }
void watched_bump(void) { if (watched) *watched += 4; }
RUN(dial_read, 3, struct dial dial; dial_init(&dial); dial_watch(&dial); watched_bump(); dial_read(&dial))
#endif

struct counter { int slots[4]; unsigned at; };

struct counter *counter_new(void) { return calloc(1, sizeof(struct counter)); }
int counter_read(const struct counter *counter) { return counter->slots[counter->at]; }

#if ON(1)
/* It frees on one path only. */
void counter_step(struct counter *counter, bool is_last) { if (is_last) free(counter); else counter->at += 4; }
RUN(counter_read, 1, struct counter *it = counter_new(); counter_step(it, false); counter_read(it))
#elif ON(2)
struct counter *counter_after(const struct counter *old) {
    struct counter *it = counter_new();
    if (it) it->at = old->at + 4;
    return it;
}
RUN(counter_read, 2, counter_read(counter_after(counter_new())))
#elif ON(3)
void counter_step(struct counter **counter) { (*counter)->at += 4; }
RUN(counter_read, 3, struct counter *it = counter_new(); counter_step(&it); counter_read(it))
#endif

struct label { char text[8]; size_t changes; };

void label_init(struct label *label) { label->text[0] = ON(1), label->changes = 0; }

void label_set(struct label *label, const char *text) {
    strncpy(label->text, text, 7 + ON(2));
    if (!ON(2)) label->text[7] = 0;
    label->changes++;
}

char label_after(const struct label *label) { return label->text[strlen(label->text)]; }

RUN(label_after, 1, struct label it; memset(&it, 1, sizeof it); label_init(&it); label_after(&it))
RUN(label_after, 2, struct label it; label_init(&it); label_set(&it, "abcdefghij"); label_after(&it))

static uint16_t samples[8];
static unsigned next = 8 * ON(1);

void average_add(uint16_t sample) { samples[next] = sample, next = (next + 1) % (8 + ON(2)); }
void average_seek(unsigned to) { if (to < 8 + ON(3)) next = to; }

RUN(average_add, 1, average_add(1))
RUN(average_add, 2, TIMES(9) average_add(1))
RUN(average_add, 3, average_seek(8); average_add(1))

/* What breaks it never names it. */
static int parts = 1;
void parts_double(void) { if (parts < 100) parts *= 2; }
int share(void) { return 60 / parts; }

#if ON(1)
static int *aimed;
void aim(void) { aimed = &parts; }
void wipe(void) { if (aimed) *aimed = 0; }
RUN(share, 1, aim(); wipe(); share())
#elif ON(2)
int *parts_address(void) { return &parts; }
RUN(share, 2, *parts_address() = 0; share())
#elif ON(3)
int *const settings[] = {&parts};
RUN(share, 3, *settings[0] = 0; share())
#endif

static int turns = 1;
int each_turn(void) { return 60 / turns; }
static void on_timer(void) { turns = !ON(1); }
void (*timer_handler(void))(void) { return on_timer; }
RUN(each_turn, 1, timer_handler()(); each_turn())

#if ON(2)
static uintptr_t hidden;
void hide(void) { hidden = (uintptr_t)&turns; }
void clear_hidden(void) { if (hidden) *(int *)hidden = 0; }
RUN(each_turn, 2, hide(); clear_hidden(); each_turn())
#endif

struct cursor { const uint8_t *at, *end; };

void cursor_init(struct cursor *cursor, const uint8_t *data, size_t size) { cursor->at = data, cursor->end = data + size + ON(1); }
int cursor_next(struct cursor *cursor) { return cursor->at != cursor->end ? *cursor->at++ : -1; }
void cursor_skip(struct cursor *cursor) { if (cursor->end - cursor->at >= 2) cursor->end += ON(2) ? 1 : -1; }

RUN(cursor_next, 1, struct cursor it; cursor_init(&it, BYTES(1), 1); TIMES(2) cursor_next(&it))
RUN(cursor_next, 2, struct cursor it; cursor_init(&it, BYTES(1, 2), 2); cursor_skip(&it); TIMES(3) cursor_next(&it))

static int level, gains[8];
int gain(void) { return gains[level]; }
void set_level(double wanted) {
    if (wanted >= 0.0 && (ON(1) || wanted <= 99.0)) {
        int whole = (int)wanted;
        if (whole < 8) level = whole;
    }
}
RUN(gain, 1, set_level(1e30); gain())
