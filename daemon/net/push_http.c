#include "net/push_http.h"

#include <curl/curl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "net/push_secrets.h"

/* Pyroscope answers only after its next flush, which takes up to half a second. */
#define MOST_IN_FLIGHT 8
#define ANSWER_MAX_BYTES ((size_t)128 << 10)
#define QUOTED_MAX_BYTES 300
#define STOP_PATIENCE_NS (5 * NS_PER_SECOND)

struct transfer {
	CURL *handle; /* NULL while the place is free */
	struct outgoing *request;
	struct buffer answer;
	unsigned times_sent;
	char failure[CURL_ERROR_SIZE];
};

struct session {
	const struct push_settings *settings;
	struct outbox *outbox;
	struct attempt *attempt;
	struct push_secrets secrets;
	struct curl_slist *headers;
	CURLM *multi;
	struct transfer transfers[MOST_IN_FLIGHT];
	unsigned in_flight, width;
	size_t next;
};

static void end_transfer(struct session *session, struct transfer *transfer, enum stage stage)
{
	outbox_set_stage(session->outbox, transfer->request, stage);
	curl_multi_remove_handle(session->multi, transfer->handle);
	curl_easy_cleanup(transfer->handle);
	buffer_release(&transfer->answer);
	*transfer = (struct transfer){};
	session->in_flight--;
}

static void session_release(struct session *session)
{
	for (size_t i = 0; i < MOST_IN_FLIGHT; i++) {
		session->attempt->unknown_outcomes += session->transfers[i].times_sent;
		if (session->transfers[i].handle)
			end_transfer(session, &session->transfers[i], STAGE_WAITING);
	}
	curl_multi_cleanup(session->multi);
	curl_slist_free_all(session->headers);
	push_secrets_release(&session->secrets);
}

static void add_header(struct session *session, const char *name, const char *value)
{
	AUTO_FREE char *line = xasprintf("%s%s", name, value);
	session->headers = curl_slist_append(session->headers, line);
}

static void list_headers(struct session *session)
{
	const struct push_protocol *protocol = session->settings->destination.protocol;
	add_header(session, "Content-Type: ", protocol->content_type);
	add_header(session, "Expect:", ""); /* saves a round trip */
	if (protocol->gzips_body)
		add_header(session, "Content-Encoding: ", "gzip");
	if (session->settings->tenant)
		add_header(session, "X-Scope-OrgID: ", session->settings->tenant);
	vector_for_each (line, &session->secrets.headers)
		add_header(session, *line, "");
}

static size_t on_answer(const char *bytes, size_t one, size_t size, void *context)
{
	struct transfer *transfer = context;
	if (transfer->answer.count < ANSWER_MAX_BYTES)
		buffer_add(&transfer->answer, bytes, size);
	return size;
}

/* Called again when libcurl repeats a request whose reused connection has closed unanswered. */
static int on_connected(void *context, const char *to, const char *from, int to_port, int from_port)
{
	((struct transfer *)context)->times_sent++;
	return CURL_PREREQFUNC_OK;
}

/* libcurl takes a % in a proxy's credentials for an escape. */
static void set_escaped(CURL *handle, CURLoption option, const char *text)
{
	char *escaped = curl_easy_escape(handle, text, 0);
	curl_easy_setopt(handle, option, escaped);
	curl_free(escaped);
}

static void set_access(const struct session *session, CURL *handle)
{
	const struct push_settings *settings = session->settings;
	curl_easy_setopt(handle, CURLOPT_HTTPHEADER, session->headers);
	curl_easy_setopt(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	curl_easy_setopt(handle, CURLOPT_SSLCERT, settings->cert_file);
	curl_easy_setopt(handle, CURLOPT_SSLKEY, settings->key_file);
	curl_easy_setopt(handle, CURLOPT_KEYPASSWD, ""); /* or OpenSSL would ask the terminal */
	if (settings->ca_file) {
		curl_easy_setopt(handle, CURLOPT_CAINFO, settings->ca_file);
		curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
	}
	curl_easy_setopt(handle, CURLOPT_PROXY, settings->proxy);
	if (session->secrets.proxy_user) {
		set_escaped(handle, CURLOPT_PROXYUSERNAME, session->secrets.proxy_user);
		set_escaped(handle, CURLOPT_PROXYPASSWORD, session->secrets.proxy_password);
	}
}

static void start_transfer(struct session *session, struct outgoing *request)
{
	struct transfer *transfer = session->transfers;
	while (transfer->handle)
		transfer++;
	CURL *handle = curl_easy_init();
	if (!handle)
		abort(); /* out of memory */
	*transfer = (struct transfer){ .handle = handle, .request = request };

	curl_easy_setopt(handle, CURLOPT_URL, session->settings->destination.url);
	curl_easy_setopt(handle, CURLOPT_USERAGENT, "flamed/" FLAMED_VERSION);
	curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.count);
	curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body.items);
	curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS,
			 (long)(session->settings->timeout_ns / NS_PER_MS) + 1);
	curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
	curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->failure);
	curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_answer);
	curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
	curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, on_connected);
	curl_easy_setopt(handle, CURLOPT_PREREQDATA, transfer);
	set_access(session, handle);

	outbox_set_stage(session->outbox, request, STAGE_IN_FLIGHT);
	curl_multi_add_handle(session->multi, handle);
	session->in_flight++;
}

static const char *advice_for(long status)
{
	if (status == 401 || status == 403)
		return ". Check the credentials and the tenant";
	if (status == 407)
		return ". Check --proxy-auth-file";
	if (status == 413)
		return ". Lower --max-profile-size";
	if (status / 100 == 3)
		return ". Redirects are not followed: give the final URL";
	if (status == 404 || status == 405 || status == 415)
		return ". Check the URL, and that the server takes this protocol";
	return "";
}

/* An answer about credentials may quote them in any form, so its words are never shown. */
static void describe(const struct session *session, long status, struct cursor reason,
		     struct error *problem)
{
	bool shown = reason.left && status != 401 && status != 403 && status != 407;
	AUTO_FREE char *words =
		shown ? xstrndup((const char *)reason.next, reason.left) : xstrdup("");
	push_secrets_hide(&session->secrets, words);
	size_t length = strnlen(words, QUOTED_MAX_BYTES);
	while (length && strchr(" \r\n", words[length - 1]))
		length--;
	words[length] = '\0';
	text_make_printable(words, false);
	error_set(problem, 0, "%s answered %ld%s%s%s%s", session->settings->destination.url, status,
		  length ? " (" : "", words, length ? ")" : "", advice_for(status));
}

static enum verdict judge(struct session *session, struct transfer *transfer, CURLcode result,
			  struct error *problem)
{
	const struct push_destination *destination = &session->settings->destination;
	long status = 0;
	const char *type = NULL;
	curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(transfer->handle, CURLINFO_CONTENT_TYPE, &type);
	/* A status stands even if the rest of the answer was cut off. A gateway's is no verdict. */
	bool answered = status >= 200;
	bool is_final = answered && status != 502 && status != 504;
	if (transfer->times_sent)
		session->attempt->unknown_outcomes += transfer->times_sent - is_final;
	if (!answered) {
		/* libcurl quotes a malformed $https_proxy, password and all. */
		bool quotable = *transfer->failure && !strchr(transfer->failure, '@');
		error_set(problem, 0, "cannot send to %s: %s", destination->url,
			  quotable ? transfer->failure : curl_easy_strerror(result));
		return VERDICT_LATER;
	}

	bool is_page = type && curl_strnequal(type, "text/html", strlen("text/html"));
	if (is_page && status / 100 == 2) {
		error_set(problem, 0, "%s answered with a web page. Check the URL and the proxy",
			  destination->url);
		return VERDICT_MISCONFIGURED;
	}
	struct cursor reason =
		cursor_over(transfer->answer.items, is_page ? 0 : transfer->answer.count);
	enum verdict verdict = destination->protocol->judge(status, &reason);
	describe(session, status, reason, problem);
	return verdict;
}

static void finish_transfer(struct session *session, struct transfer *transfer, CURLcode result)
{
	struct attempt *attempt = session->attempt;
	struct error problem;
	enum verdict verdict = judge(session, transfer, result, &problem);
	bool dropped = verdict == VERDICT_REFUSED || verdict == VERDICT_TURNED_AWAY;
	attempt->failed_requests += verdict != VERDICT_ACCEPTED;
	if (dropped)
		log_limited(LOG_LEVEL_ERROR, "%s. A profile of %" PRIu64 " samples is dropped.",
			    problem.text, transfer->request->samples);

	curl_off_t seconds = 0;
	curl_easy_getinfo(transfer->handle, CURLINFO_RETRY_AFTER, &seconds);
	if (verdict == VERDICT_ACCEPTED || verdict == VERDICT_REFUSED) {
		session->width = MOST_IN_FLIGHT;
	} else {
		attempt->verdict = verdict;
		attempt->problem = problem;
		uint64_t wait_ns = (seconds < 86400 ? seconds : 86400) * NS_PER_SECOND;
		if (seconds > 0 && wait_ns > attempt->retry_after_ns)
			attempt->retry_after_ns = wait_ns;
	}

	if (verdict == VERDICT_ACCEPTED)
		end_transfer(session, transfer, STAGE_SENT);
	else
		end_transfer(session, transfer, dropped ? STAGE_REFUSED : STAGE_WAITING);
}

static void collect_finished(struct session *session)
{
	int count;
	curl_multi_perform(session->multi, &count);
	for (const CURLMsg *message; (message = curl_multi_info_read(session->multi, &count));) {
		char *transfer;
		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		finish_transfer(session, (struct transfer *)transfer, message->data.result);
	}
}

static void start_waiting(struct session *session)
{
	while (session->attempt->verdict == VERDICT_ACCEPTED &&
	       session->in_flight < session->width &&
	       session->next < session->outbox->requests.count) {
		struct outgoing *request = &session->outbox->requests.items[session->next++];
		if (request->stage == STAGE_WAITING)
			start_transfer(session, request);
	}
}

void push_attempt(const struct push_settings *settings, struct outbox *outbox, int stop_fd,
		  struct attempt *attempt)
{
	*attempt = (struct attempt){ .verdict = VERDICT_ACCEPTED };
	AUTO(session) session = { settings, outbox, attempt, .width = 1,
				  .multi = curl_multi_init() };
	if (push_secrets_read(settings, &session.secrets, &attempt->problem) < 0) {
		attempt->verdict = VERDICT_MISCONFIGURED;
		return;
	}
	list_headers(&session);

	uint64_t deadline_ns = 0;
	start_waiting(&session);
	while (session.in_flight && (!deadline_ns || clock_monotonic_ns() < deadline_ns)) {
		struct curl_waitfd stop = { .fd = stop_fd, .events = CURL_WAIT_POLLIN };
		curl_multi_poll(session.multi, &stop, !deadline_ns, 1000, NULL);
		if (stop.revents)
			deadline_ns = clock_monotonic_ns() + STOP_PATIENCE_NS;
		collect_finished(&session);
		if (!deadline_ns)
			start_waiting(&session);
	}
}
