/* What the C library's comparisons and conversions of text tell the search. The sanitizer calls the hooks
   after its own checks. */

/* The hooks read past the first difference, where the code does not. So a replay must not run them. */
static int is_searching(void) { return disprove_exchange && disprove_exchange->mode & SEARCHING; }

static size_t size_of_text(const char *text, size_t most) {
    size_t size = 0;
    while (size < most && size < LONGEST_TEXT && ((const volatile char *)text)[size]) size++;
    return size;
}

static void log_texts(uint32_t place, const void *const texts[2], const size_t sizes[2], int is_equal, int is_search) {
    struct steering *steering = &disprove_exchange->steering;
    struct compared_texts *entry = &steering->texts[steering->text_count++ % MOST_TEXTS];
    entry->place = place;
    entry->is_equal = is_equal;
    entry->is_search = is_search;
    for (int side = 0; side < 2; side++) {
        entry->sizes[side] = sizes[side];
        copy_unchecked((char *)entry->bytes[side], texts[side], sizes[side]);
    }
}

static void compare_texts(void *caller, const void *left, size_t left_size, const void *right, size_t right_size,
                          int result) {
    uint32_t slot = slot_of((uintptr_t)caller);
    size_t sizes[2] = {left_size, right_size}, shared = 0;
    while (shared < left_size && shared < right_size && ((uint8_t *)left)[shared] == ((uint8_t *)right)[shared])
        shared++;
    if (logging_compares) log_texts(slot, (const void *[]){left, right}, sizes, !result, 0);
    if (result && left_size == right_size && may_be_tie(slot)) note_broken_tie(slot, left, right, left_size, 0);
    note_closeness(slot, result ? 1 + shared : 255);
}

void __sanitizer_weak_hook_memcmp(void *caller, const void *left, const void *right, size_t size, int result) {
    if (!is_searching()) return;
    if (size > LONGEST_TEXT) size = LONGEST_TEXT;
    compare_texts(caller, left, size, right, size, result);
}

void __sanitizer_weak_hook_strncmp(void *caller, const char *left, const char *right, size_t most, int result) {
    if (!is_searching()) return;
    compare_texts(caller, left, size_of_text(left, most), right, size_of_text(right, most), result);
}

void __sanitizer_weak_hook_strcmp(void *caller, const char *left, const char *right, int result) {
    __sanitizer_weak_hook_strncmp(caller, left, right, LONGEST_TEXT, result);
}

void __sanitizer_weak_hook_strncasecmp(void *caller, const char *left, const char *right, size_t most, int result)
    __attribute__((alias("__sanitizer_weak_hook_strncmp")));
void __sanitizer_weak_hook_strcasecmp(void *caller, const char *left, const char *right, int result)
    __attribute__((alias("__sanitizer_weak_hook_strcmp")));

void __sanitizer_weak_hook_memmem(void *caller, const void *text, size_t text_size, const void *wanted,
                                  size_t wanted_size, void *found) {
    if (!logging_compares || found) return;
    size_t sizes[2] = {text_size < 8 ? text_size : 8, wanted_size < LONGEST_TEXT ? wanted_size : LONGEST_TEXT};
    log_texts(slot_of((uintptr_t)caller), (const void *[]){text, wanted}, sizes, 0, 1);
}

void __sanitizer_weak_hook_strstr(void *caller, const char *text, const char *wanted, char *found) {
    if (!logging_compares || found) return;
    __sanitizer_weak_hook_memmem(caller, text, size_of_text(text, 8), wanted, size_of_text(wanted, LONGEST_TEXT), 0);
}

void __sanitizer_weak_hook_strcasestr(void *caller, const char *text, const char *wanted, char *found)
    __attribute__((alias("__sanitizer_weak_hook_strstr")));

/* Where a conversion finds no digit, one is wanted. Comparisons of its result then give the number. */
static void want_number(uintptr_t caller, const char *text) {
    if (*text < '0' || *text > '9') __sanitizer_weak_hook_strstr((void *)caller, text, "7", NULL);
}

#define CONVERSION(type, name, parameters, arguments)          \
    type __real_##name parameters;                             \
    type __wrap_##name parameters {                            \
        if (!logging_compares) return __real_##name arguments; \
        type number = __real_##name arguments;                 \
        want_number(CALLER, text);                             \
        return number;                                         \
    }
#define WITH_BASE(type, name) CONVERSION(type, name, (const char *text, char **end, int base), (text, end, base))

WITH_BASE(long, strtol)
WITH_BASE(unsigned long, strtoul)
WITH_BASE(long long, strtoll)
WITH_BASE(unsigned long long, strtoull)
CONVERSION(double, strtod, (const char *text, char **end), (text, end))
CONVERSION(int, atoi, (const char *text), (text))
CONVERSION(long, atol, (const char *text), (text))
