/* Usage: endless HEAD PIECE
 * Prints HEAD, then PIECE for ever. In PIECE, '@' stands for the number of the round, from 1, and
 * '^' for its last three digits and '~' for those before. A script would be slower than the reader.
 */
#include <stdio.h>

static void put_number(unsigned long number)
{
    char digits[24];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    while (count)
        putchar_unlocked(digits[--count]);
}

int main(int argc, char **argv)
{
    static char buffer[1 << 16];
    if (argc != 3)
        return 2;
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    fputs(argv[1], stdout);
    for (unsigned long round = 1; !ferror_unlocked(stdout); round++) {
        for (const char *at = argv[2]; *at; at++) {
            if (*at == '@')
                put_number(round);
            else if (*at == '^' || *at == '~')
                put_number(*at == '^' ? round % 1000 : round / 1000);
            else
                putchar_unlocked(*at);
        }
    }
    return 0;
}
