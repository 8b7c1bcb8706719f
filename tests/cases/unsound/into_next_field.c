/* The copy runs from one field into the next, and stays inside the struct. */
#include <string.h>

struct account { char name[8]; int is_admin; };

void make_guest(struct account *account) {
    account->is_admin = 0;
    strcpy(account->name, "guest-user");
}
