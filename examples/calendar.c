/* One of these functions can fail. The others cannot, for any input. */
#include <assert.h>
#include <stdbool.h>

static const int days[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

bool is_leap_year(int year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

/* Months count from 0. Returns 0 for a month that does not exist. */
int days_in(int month) {
    if (month < 0 || month > 12)
        return 0;
    return days[month];
}

int weekday_after(int weekday, unsigned elapsed_days) {
    assert(weekday >= 0 && weekday < 7); /* an opening assert is a precondition */
    int result = (weekday + (int)(elapsed_days % 7)) % 7;
    assert(result >= 0 && result < 7);
    return result;
}
