#include "format/collapsed_count.h"

#define LONGEST_NUMBER 400

/* A number as digits times a power of ten. */
struct decimal {
	uint64_t digits;
	int exponent;
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Returns how much of the text it used, or 0 if there was no digit. */
static size_t take_digits(const char *text, size_t length, struct decimal *number)
{
	bool after_point = false;
	size_t i = 0;
	for (; i < length; i++) {
		if (text[i] == '.' && !after_point) {
			after_point = true;
		} else if (!is_digit(text[i])) {
			break;
		} else if (number->digits < UINT64_MAX / 10) {
			number->digits = number->digits * 10 + (text[i] - '0');
			number->exponent -= after_point;
		} else {
			number->exponent += !after_point;
		}
	}
	return i > after_point ? i : 0;
}

static bool take_exponent(const char *text, size_t length, struct decimal *number)
{
	if (length < 2 || (text[0] != 'e' && text[0] != 'E'))
		return false;
	size_t first = 1 + (text[1] == '+' || text[1] == '-');
	if (first == length || length - first > 3)
		return false;
	int exponent = 0;
	for (size_t i = first; i < length; i++) {
		if (!is_digit(text[i]))
			return false;
		exponent = exponent * 10 + (text[i] - '0');
	}
	number->exponent += text[1] == '-' ? -exponent : exponent;
	return true;
}

bool collapsed_parse_count(const char *text, size_t length, struct collapsed_count *count)
{
	struct decimal number = {};
	size_t used = length <= LONGEST_NUMBER ? take_digits(text, length, &number) : 0;
	if (!used || (used < length && !take_exponent(text + used, length - used, &number)))
		return false;

	for (; number.exponent < -COLLAPSED_MAX_DECIMALS; number.exponent++) {
		bool is_last = number.exponent + 1 == -COLLAPSED_MAX_DECIMALS;
		number.digits = number.digits / 10 + (is_last && number.digits % 10 >= 5);
	}
	for (; number.exponent < 0 && number.digits % 10 == 0; number.exponent++)
		number.digits /= 10;
	for (; number.exponent > 0; number.exponent--)
		number.digits = number.digits > INT64_MAX / 10 ? INT64_MAX : number.digits * 10;

	count->value = number.digits > INT64_MAX ? INT64_MAX : (int64_t)number.digits;
	count->decimals = -number.exponent;
	return true;
}
