#include <arpa/inet.h>

#include "net/serve_crowd.h"
#include "unit.h"

static struct claim claim_of(const char *address, bool downloading, uint64_t since_ns)
{
	struct sockaddr_in four = { .sin_family = AF_INET };
	struct sockaddr_in6 six = { .sin6_family = AF_INET6 };
	bool is_four = inet_pton(AF_INET, address, &four.sin_addr) == 1;
	ck_assert(is_four || inet_pton(AF_INET6, address, &six.sin6_addr) == 1);
	return (struct claim){ client_of(is_four ? (void *)&four : (void *)&six), downloading,
			       since_ns };
}

START_TEST(a_client_is_an_address_or_a_network_of_64_bits)
{
	const struct claim claims[] = {
		claim_of("192.0.2.1", false, 1),       claim_of("::ffff:192.0.2.2", false, 2),
		claim_of("2001:db8:0:1::1", false, 3), claim_of("2001:db8::1", false, 5),
		claim_of("2001:db8::2:1", false, 4),   claim_of("192.0.2.2", false, 6),
	};
	ck_assert_uint_eq(weakest_claim(claims, 4), 0);
	ck_assert_uint_eq(weakest_claim(claims, 5), 4);
	ck_assert_uint_eq(weakest_claim(claims, 6), 1);
}
END_TEST

START_TEST(downloads_make_way_only_when_they_are_more)
{
	const struct claim claims[] = {
		claim_of("127.0.0.1", true, 2),
		claim_of("127.0.0.1", false, 3),
		claim_of("127.0.0.1", true, 1),
	};
	ck_assert_uint_eq(weakest_claim(claims, 2), 1);
	ck_assert_uint_eq(weakest_claim(claims, 3), 2);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_client_is_an_address_or_a_network_of_64_bits);
	tcase_add_test(tests, downloads_make_way_only_when_they_are_more);
}
