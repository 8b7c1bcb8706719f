// The environment. A variable keeps its first answer until the code changes it.

static struct disprove_variable {
    struct disprove_variable *earlier;
    char *value; // NULL if it is not set. It follows the name, so it is no block that could be freed.
    char name[];
} *disprove_variables;

static char *disprove_set(const char *name, const char *value, __SIZE_TYPE__ size) {
    __SIZE_TYPE__ length = __builtin_strlen(name) + 1;
    struct disprove_variable *variable = disprove_keep(sizeof *variable + length + size + 1);
    __builtin_strcpy(variable->name, name);
    variable->value = value ? __builtin_memcpy(variable->name + length, value, size) : 0;
    variable->earlier = disprove_variables;
    disprove_variables = variable;
    return variable->value;
}

static int disprove_is_name(const char *name) { return *name && !__builtin_strchr(name, '='); }

char *DISPROVE_WORLD(getenv)(const char *name) {
    if (!disprove_in_world()) return DISPROVE_LIBC(char *, getenv, const char *)(name);
    if (!disprove_is_name(name)) return 0;
    for (struct disprove_variable *known = disprove_variables; known; known = known->earlier)
        if (__builtin_strcmp(known->name, name) == 0) return known->value;
    struct disprove_fact fact = disprove_ask_about(DISPROVE_VARIABLE, name);
    return disprove_set(name, fact.number ? fact.bytes : 0, fact.size);
}

char *DISPROVE_WORLD(secure_getenv)(const char *name) { return DISPROVE_WORLD(getenv)(name); }

int DISPROVE_WORLD(setenv)(const char *name, const char *value, int replaces) {
    if (!disprove_in_world()) return DISPROVE_LIBC(int, setenv, const char *, const char *, int)(name, value, replaces);
    if (!name || !disprove_is_name(name)) return disprove_failure(DISPROVE_EINVAL);
    if (replaces || !DISPROVE_WORLD(getenv)(name)) disprove_set(name, value, __builtin_strlen(value));
    return 0;
}

int DISPROVE_WORLD(unsetenv)(const char *name) {
    if (!disprove_in_world()) return DISPROVE_LIBC(int, unsetenv, const char *)(name);
    if (!name || !disprove_is_name(name)) return disprove_failure(DISPROVE_EINVAL);
    disprove_set(name, 0, 0);
    return 0;
}
