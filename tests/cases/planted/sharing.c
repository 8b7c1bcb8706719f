/* Each fault is in a sibling that seems only to read the state. */
#include "planted.h"

struct place { unsigned at; int cells[4]; };

static struct place *current;
void place_open(void) { current = calloc(1, sizeof *current); }
void place_seek(void) { if (current) current->at = 3 + 6 * ON(1); }
int place_get(void) { return current ? current->cells[current->at] : 0; }
RUN(place_get, 1, place_open(); place_seek(); place_get())

struct reader { struct place *place; };
struct reader *reader_new(void) {
    struct reader *reader = malloc(sizeof *reader);
    if (reader) reader->place = calloc(1, sizeof *reader->place);
    return reader;
}
void reader_seek(const struct reader *reader) { struct place *place = reader->place; if (place) place->at = 3 + 6 * ON(1); }
int reader_get(const struct reader *reader) { return reader->place ? reader->place->cells[reader->place->at] : 0; }
RUN(reader_get, 1, struct reader *it = reader_new(); reader_seek(it); reader_get(it))

struct owner { char *block; };
struct owner *owner_new(void) {
    struct owner *owner = malloc(sizeof *owner);
    if (owner) owner->block = malloc(4);
    return owner;
}

static char *last;
void remember(const struct owner *owner) { last = ON(1) ? owner->block : malloc(1); }
void owner_reset(struct owner *owner) { free(owner->block), owner->block = NULL; if (last) *last = 1; }
RUN(owner_reset, 1, struct owner *it = owner_new(); remember(it); owner_reset(it))

struct sheet { char *cells; };
struct sheet *sheet_new(void) {
    struct sheet *sheet = malloc(sizeof *sheet);
    if (sheet) sheet->cells = malloc(4);
    return sheet;
}

struct view { char *start; };
struct view *view_new(void) { return calloc(1, sizeof(struct view)); }
void view_aim(struct view *view, const struct sheet *sheet) { view->start = ON(1) ? sheet->cells : malloc(1); }
void view_take(struct view *view, struct sheet *sheet) {
    free(sheet->cells), sheet->cells = NULL;
    if (view->start) *view->start = 1;
}
RUN(view_take, 1, struct sheet *it = sheet_new(); struct view *view = view_new(); view_aim(view, it); view_take(view, it))

/* A sibling changes another object than the one that it is handed. */
static const int marks[4] = {1, 2, 3, 4};
struct cursor { unsigned at; };
struct holder { struct cursor own, *active; };

void cursor_init(struct cursor *cursor) { cursor->at = 0; }
int cursor_mark(const struct cursor *cursor) { return marks[cursor->at]; }

void cursor_hand_over(struct cursor *cursor, struct holder *holder) {
    cursor->at = (cursor->at + 1) % 4;
#if ON(1)
    holder->own.at = 4;
#elif ON(2)
    struct cursor *active = holder->active;
    active->at = 4;
#elif ON(3)
    cursor[1].at = 4;
#endif
}

#define HAND_OVER struct cursor two[2]; struct holder holder = {.active = two + 1}; \
    cursor_init(two), cursor_init(two + 1), cursor_init(&holder.own), cursor_hand_over(two, &holder)
RUN(cursor_mark, 1, HAND_OVER; cursor_mark(&holder.own))
RUN(cursor_mark, 2, HAND_OVER; cursor_mark(two + 1))
RUN(cursor_mark, 3, HAND_OVER; cursor_mark(two + 1))

typedef struct { unsigned at; } Gauge;
typedef struct { Gauge gauge; } Panel;
static void *same(void *any) { return any; }

void gauge_init(Gauge *gauge) { gauge->at = 0; }
int gauge_mark(const Gauge *gauge) { return marks[gauge->at]; }

void gauge_turn(Gauge *gauge, void *context) {
    gauge->at = 3;
#if ON(1)
    Gauge *other = same(context);
    other->at = 4;
#endif
}

#if ON(2)
void panel_copy(Panel *panel, const Panel *from) { *panel = *from; }
RUN(gauge_mark, 2, Panel panel; gauge_init(&panel.gauge), panel_copy(&panel, &(Panel){{4}}); gauge_mark(&panel.gauge))
#endif
RUN(gauge_mark, 1, Gauge one, two; gauge_init(&one), gauge_init(&two), gauge_turn(&one, &two); gauge_mark(&two))
