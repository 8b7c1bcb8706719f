/* Writes down what a caller can see of a run, for a comparison of two versions. behaviour.rs reads it.
   A record is a path such as `q->items[2]`, a zero, a sort, a length of four bytes, and that many bytes.
   What has no value, or is an address, is left out or reads as UNKNOWN. */

enum { SHOWN_BYTES = 1 << 18, LONGEST_PATH = 400, MOST_VISITED = 1024, MOST_ROOTS = 32, MOST_ELEMENTS = 4096, UNKNOWN = 0xbe };

extern char __executable_start[], _end[];
__attribute__((weak)) int __asan_address_is_poisoned(const volatile void *address);
__attribute__((weak)) void *__asan_region_is_poisoned(void *start, size_t size);
__attribute__((weak)) const char *__asan_locate_address(void *address, char *name, size_t room, void **start, size_t *size);

/* Only a session that compares has this file. */
static struct shown { uint64_t used; char records[SHOWN_BYTES]; } *shown;
static const struct __disprove_shape *shapes;
static char shown_path[2 * LONGEST_PATH + 32];
static const char *live_stack, *visited[MOST_VISITED];
static struct { const char *name, *start; size_t size; } shown_roots[MOST_ROOTS];
static unsigned visited_count, root_count;
/* One moment must leave room for the next. */
static uint64_t end_of_share;

static int is_showing(void) { return shown && !disprove_is_rerun; }

static char *add_record(const char *path, size_t length, char sort, const void *bytes, uint32_t size) {
    if (size > SHOWN_BYTES / 4) size = SHOWN_BYTES / 4;
    if (shown->used > SHOWN_BYTES || shown->used + length + 6 + size > SHOWN_BYTES) {
        shown->used = SHOWN_BYTES + 1;
        return NULL;
    }
    char *record = shown->records + shown->used;
    copy_unchecked(record, path, length);
    record[length] = 0;
    record[length + 1] = sort;
    copy_unchecked(record + length + 2, (const char *)&size, 4);
    copy_unchecked(record + length + 6, bytes, size);
    shown->used += length + 6 + size;
    /* The reader stops at a sort of zero. */
    if (shown->used + 2 <= SHOWN_BYTES) record[length + 6 + size] = record[length + 7 + size] = 0;
    return record + length + 6;
}

static ssize_t show_output(void *unused, const char *bytes, size_t size) {
    (void)unused;
    if (is_showing()) add_record("", 0, 'o', bytes, size);
    return size;
}

void __disprove_start_showing(void) {
    static int has_looked;
    if (!has_looked++) {
        int file = syscall(SYS_openat, AT_FDCWD, "shown", O_RDWR);
        void *mapped = mmap64(NULL, sizeof *shown, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        syscall(SYS_close, file);
        if (mapped != MAP_FAILED) {
            shown = mapped;
            stdout = fopencookie(NULL, "w", (cookie_io_functions_t){.write = show_output});
            setvbuf(stdout, NULL, _IONBF, 0);
        }
        errno = 0;
    }
    has_looked = 1;
    if (is_showing()) shown->used = 0;
}

void __disprove_show_from(const struct __disprove_shape *table, char moment) {
    shapes = table;
    visited_count = root_count = 0;
    if (!is_showing()) return;
    add_record("", 0, 'm', &moment, 1);
    end_of_share = shown->used + SHOWN_BYTES / 5;
}

static int is_in_image(uintptr_t address) {
    return (uintptr_t)__executable_start <= address && address < (uintptr_t)_end;
}

/* The two versions lay out their code and their variables differently. */
static void show_bytes(size_t path, const char *start, size_t size) {
    if (size > SHOWN_BYTES / 4) size = SHOWN_BYTES / 4;
    char *copy = add_record(shown_path, path, 'b', start, size);
    for (size_t at = -(uintptr_t)start % sizeof(uintptr_t); copy && at + sizeof(uintptr_t) <= size; at += sizeof(uintptr_t)) {
        uintptr_t word;
        copy_unchecked((char *)&word, start + at, sizeof word);
        if (is_in_image(word)) fill_with(UNKNOWN, copy + at, sizeof word);
    }
}

static void show_number(size_t path, char sort, const char *start, unsigned first_bit, unsigned bits) {
    uint64_t value = 0, unknown = 0;
    for (unsigned bit = 0; bit < bits; bit++) {
        value |= (uint64_t)(start[(first_bit + bit) / 8] >> (first_bit + bit) % 8 & 1) << bit;
        unknown |= (uint64_t)(UNKNOWN >> (first_bit + bit) % 8 & 1) << bit;
    }
    if (bits == 0 || value == unknown || (bits == 8 * sizeof(uintptr_t) && is_in_image(value))) return;
    if (sort == 'i') value = (int64_t)(value << (64 - bits)) >> (64 - bits);
    if (sort == 'f' && bits == 32) value = disprove_float_bits(((union floats){value}).single, F64);
    add_record(shown_path, path, sort, &value, sizeof value);
}

static size_t with_words(size_t path, const char *words) {
    for (const char *end = shown_path + 2 * LONGEST_PATH; *words && shown_path + path < end;) shown_path[path++] = *words++;
    return path;
}

static size_t with_index(size_t path, size_t index) {
    char digits[24], *first = digits + sizeof digits - 2;
    first[0] = ']', first[1] = 0;
    do *--first = '0' + index % 10;
    while (index /= 10);
    *--first = '[';
    return with_words(path, first);
}

static void show_value(size_t path, const struct __disprove_shape *shape, const char *start);

static int is_one_byte(const struct __disprove_shape *shape) { return shape->sort == 'b' || shape->sort == 'c'; }

static void show_elements(size_t path, const struct __disprove_shape *element, const char *start, size_t count) {
    if (is_one_byte(element)) return show_bytes(path, start, count);
    for (size_t index = 0; index < count && index < MOST_ELEMENTS && shown->used <= end_of_share; index++)
        show_value(with_index(path, index), element, start + index * element->size);
}

static void show_fields(size_t path, const char *link, const struct __disprove_shape *record, const char *start) {
    for (const struct __disprove_shape *field = shapes + record->inner; field < shapes + record->inner + record->count; field++) {
        const struct __disprove_shape *inner = shapes + field->inner;
        if (!*field->name && inner->sort == 's') show_fields(path, link, inner, start + field->size);
        if (!*field->name) continue;
        size_t whole = with_words(with_words(path, link), field->name);
        if (field->count) show_number(whole, inner->sort == 'i' ? 'i' : 'u', start, field->size, field->count);
        else show_value(whole, inner, start + field->size);
    }
}

static void show_words(size_t path, const char *words) { add_record(shown_path, path, 'p', words, __builtin_strlen(words)); }

/* `name` is that of an argument, whose whole block is the caller's. */
static void show_pointer(size_t path, const struct __disprove_shape *to, const char *pointer, const char *name) {
    if ((uintptr_t)pointer == (uintptr_t)0xbebebebebebebebe) return;
    if (!pointer) return show_words(path, "NULL");
    for (unsigned root = 0; root < root_count && !name; root++) {
        size_t offset = pointer - shown_roots[root].start;
        if (offset > shown_roots[root].size) continue;
        char words[LONGEST_PATH];
        snprintf(words, sizeof words, offset ? "(char *)%s + %zu" : "%s", shown_roots[root].name, offset);
        return show_words(path, words);
    }
    void *block = NULL;
    size_t size = 0, room = 0;
    if (is_in_image((uintptr_t)pointer) || (live_stack <= pointer && pointer < disprove_stack_base)) {
        room = to->size;
        while (to->sort == 'c' && room < MOST_ELEMENTS && pointer[room - 1] && !__asan_address_is_poisoned(pointer + room)) room++;
        if (__asan_region_is_poisoned((void *)pointer, room)) room = 0;
    } else if (!__builtin_strcmp(__asan_locate_address((void *)pointer, NULL, 0, &block, &size), "heap") &&
               (size_t)(pointer - (char *)block) < size) {
        if (!__sanitizer_get_ownership(block)) return show_words(path, "a pointer to freed memory");
        room = __asan_address_is_poisoned(pointer) ? 0 : (char *)block + size - pointer;
    }
    show_words(path, "a pointer");
    if (name && root_count < MOST_ROOTS) shown_roots[root_count++] = (__typeof__(*shown_roots)){name, pointer, room};
    if (!to->size || room < to->size || visited_count == MOST_VISITED) return;
    /* Two pointers to one text each show it, since either may be the one that the other version has. */
    for (unsigned at = 0; at < visited_count && !is_one_byte(to); at++)
        if (visited[at] == pointer) return;
    if (!is_one_byte(to)) visited[visited_count++] = pointer;
    size_t count = is_one_byte(to) || (pointer == block && room % to->size == 0) ? room / to->size : 1;
    for (size_t at = 0; to->sort == 'c' && !name && at < count; at++)
        if (!pointer[at]) count = at + 1;
    if (count == 1 && to->sort == 's') show_fields(path, "->", to, pointer);
    else show_elements(path, to, pointer, count);
}

static const char *pointer_at(const char *place) {
    const char *pointer;
    copy_unchecked((char *)&pointer, place, sizeof pointer);
    return pointer;
}

static void show_value(size_t path, const struct __disprove_shape *shape, const char *start) {
    if (path > LONGEST_PATH || shown->used > end_of_share) return;
    switch (shape->sort) {
    case 'b': case 'c': return show_number(path, 'u', start, 0, 8);
    case 'i': case 'u': case 'f': return show_number(path, shape->sort, start, 0, 8 * shape->size);
    case 'a': return show_elements(path, shapes + shape->inner, start, shape->count);
    case 's': return show_fields(path, ".", shape, start);
    case 'p': return show_pointer(path, shapes + shape->inner, pointer_at(start), NULL);
    }
}

void __disprove_show(const char *name, unsigned shape, const volatile void *place, int is_argument) {
    if (!is_showing() || !__asan_locate_address) return;
    int error = errno;
    size_t path = with_words(0, name);
    live_stack = __builtin_frame_address(0);
    /* However much came before it, each name gets a little. */
    if (end_of_share < shown->used + LONGEST_PATH) end_of_share = shown->used + LONGEST_PATH;
    if (is_argument) show_pointer(path, shapes + shapes[shape].inner, pointer_at((const char *)place), name);
    else show_value(path, shapes + shape, (const char *)place);
    errno = error;
}
