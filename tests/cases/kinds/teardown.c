#include <stdlib.h>
#include <string.h>

struct entry { char *key, *value; };

void entry_init(struct entry *entry) { entry->key = entry->value = NULL; }

void entry_set(struct entry *entry, const char *text) {
    if (entry->key) return;
    entry->key = strdup(text);
    entry->value = strdup(text); /* error: leak */
}

void entry_destroy(struct entry *entry) { free(entry->key); }
