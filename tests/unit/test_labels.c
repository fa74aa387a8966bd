#include "base/buffer.h"
#include "base/cleanup.h"
#include "process/container_state.h"
#include "process/labels.h"
#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define INNER_ID "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID "5f1c2b3a-0000-4111-8222-333344445555"
#define POD_SLICE "kubepods-burstable-pod5f1c2b3a_0000_4111_8222_333344445555.slice"
#define PODS "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE
#define USER "/user.slice/user-1000.slice"

static const struct {
	const char *v2, *v1, *unit, *container, *pod;
} cgroups[] = {
	{ "/", "", "", "", "" },
	{ "/init.scope", "", "init.scope", "", "" },
	{ "/system.slice/api.service/worker.scope", "", "api.service", "", "" },
	{ "/system.slice/system-getty.slice/getty@tty1.service", "", "getty@tty1.service", "", "" },
	{ "/system.slice/_cpu.service", "", "cpu.service", "", "" },
	{ "/custom/api.service", "", "", "", "" },
	{ USER "/session-3.scope", "", "session-3.scope", "", "" },
	{ USER "/user@1000.service/app.slice/sync.service", "", "sync.service", "", "" },
	{ "/system.slice/docker-" ID ".scope", "", "docker-" ID ".scope", ID, "" },
	{ "/docker/" ID "/docker/" INNER_ID, "", "", ID, "" },
	{ "/docker/" ID "/system.slice/cron.service", "", "", ID, "" },
	{ "/default/" ID, "", "", ID, "" },
	{ "/docker/a" ID, "", "", "", "" },
	{ "/libpod_parent/libpod-" ID, "", "", ID, "" },
	{ USER "/user@1000.service/user.slice/libpod-" ID ".scope/container", "",
	  "libpod-" ID ".scope", ID, "" },
	{ PODS "/cri-containerd-" ID ".scope", "", "cri-containerd-" ID ".scope", ID, UID },
	{ PODS "/crio-" ID ".scope", "", "crio-" ID ".scope", ID, UID },
	{ PODS "/crio-conmon-" ID ".scope", "", "crio-conmon-" ID ".scope", "", UID },
	{ "/kubepods/besteffort/pod" UID "/" ID, "", "", ID, UID },
	{ "/kubepods/pod0123456789abcdef0123456789abcdef/" ID, "", "", ID,
	  "0123456789abcdef0123456789abcdef" },
	{ "/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID, "",
	  "containerd.service", ID, UID },
	{ "/system.slice/podman.service", "", "podman.service", "", "" },
	{ "/system.slice/containerd.service", "/docker/" ID, "", ID, "" },
	{ "/", "/system.slice/api.service", "api.service", "", "" },
	{ "/system.slice/api.service", "/system.slice", "api.service", "", "" },
};

START_TEST(cgroups_give_unit_container_and_pod)
{
	struct cgroup_labels labels;
	cgroup_labels_parse(cgroups[_i].v2, cgroups[_i].v1, &labels);
	ck_assert_str_eq(labels.unit, cgroups[_i].unit);
	ck_assert_str_eq(labels.container_id, cgroups[_i].container);
	ck_assert_str_eq(labels.pod_uid, cgroups[_i].pod);
	ck_assert(strstr(labels.cgroup, labels.unit) && strstr(labels.cgroup, labels.container_id));
}

/* The executable, the words with | after each, and the label. */
static const char *const commands[][3] = {
	{ "/usr/bin/python3.11", "python3|app.py|--password|x|", "app.py" },
	{ "/usr/bin/python3.13t", "python|-uW|error|-Xdev|-m|http.server|80|", "http.server" },
	{ "/usr/bin/python3", "python3|-Impip|install|", "pip" },
	{ "/usr/bin/python3", "python3|-uc|print(secret)|x.py|", "" },
	{ "/usr/bin/python3", "python3|-|secret|", "" },
	{ "/usr/bin/python3", "python3|--|-odd.py|", "-odd.py" },
	{ "/usr/bin/python3", "python3|/srv/cut/sho", "" },
	{ "/usr/bin/python3", "gunicorn: worker [app]|secret|", "" },
	{ "/usr/bin/python3", "", "" },
	{ "/usr/bin/node", "node|--perf-basic-prof|-r|x|--stack-size=99|server.js|1|",
	  "server.js" },
	{ "/usr/bin/node", "node|--eval=secret()|x|", "" },
	{ "/usr/bin/node", "node|--unheard-of|secret|server.js|", "" },
	{ "/opt/jdk/bin/java", "java|-Dkey=secret|-cp|a:b|-ea|com.shop.Main|x|", "com.shop.Main" },
	{ "/opt/jdk/bin/java", "java|-Xmx1g|-jar|shop.jar|x|", "shop.jar" },
	{ "/opt/jdk/bin/java", "java|@options|secret|", "" },
	{ "/usr/bin/bash", "/bin/bash|-euo|pipefail|deploy.sh|secret|", "deploy.sh" },
	{ "/usr/bin/dash", "sh|-ec|curl secret|", "" },
	{ "/usr/bin/perl", "perl|-MData::Dumper|-I|lib|report.pl|", "report.pl" },
	{ "/usr/bin/perl", "perl|-ne|secret|", "" },
	{ "/usr/bin/ruby3.1", "ruby|-Ilib|bin/rails|server|", "bin/rails" },
	{ "/usr/bin/php8.2", "php|-d|key=secret|-f|cron.php|", "cron.php" },
	{ "/usr/bin/sha256sum", "sha256sum|secret|", "" },
	{ "/usr/bin/python3-config", "python3-config|secret|", "" },
	{ "/usr/bin/node_exporter", "node_exporter|secret|", "" },
};

START_TEST(script_is_never_an_argument)
{
	size_t size = strlen(commands[_i][1]);
	AUTO_FREE char *words = xmemdup(commands[_i][1], size);
	for (size_t i = 0; i < size; i++)
		words[i] = words[i] == '|' ? '\0' : words[i];
	char script[64];
	script_label(commands[_i][0], words, size, script, sizeof(script));
	ck_assert_str_eq(script, commands[_i][2]);
}

/* With ' for ", and the names as container/pod/namespace. */
static const char *const states[][2] = {
	{ "{'ID':'" ID "','Name':'/web','Config':{'Labels':null}}", "web//" },
	{ "{'ID':'" INNER_ID "','Name':'/other'}", "//" },
	{ "{'ID':'" ID
	  "','Name':'/k8s_app_api','Config':{'Labels':{'io.kubernetes.container.name':'app',"
	  "'io.kubernetes.pod.name':'api-0','io.kubernetes.pod.namespace':'shop'}}}",
	  "app/api-0/shop" },
	{ "{'ociVersion':'1.1.0','process':{'rlimits':[{'hard':18446744073709551615}]},'annotations':{"
	  "'io.kubernetes.cri.container-type':'sandbox','io.kubernetes.cri.sandbox-name':'api-0',"
	  "'io.kubernetes.cri.sandbox-namespace':'shop'}}",
	  "POD/api-0/shop" },
	{ "{'ociVersion':'1.1.0','annotations':{'nerdctl/name':'cache'}}", "cache//" },
	{ "[7,{'id':'" INNER_ID "','names':['other']},{'id':'" ID "','names':['db']}]", "db//" },
	{ "{'ID':'" ID "','Name':'/cut", "//" },
};

static void expect_names(const struct container_names *names, const char *expected)
{
	AUTO_FREE char *found =
		xasprintf("%s/%s/%s", names->container, names->pod, names->namespace);
	ck_assert_str_eq(found, expected);
}

START_TEST(runtimes_state_gives_names)
{
	AUTO_FREE char *json = xstrdup(states[_i][0]);
	for (char *quote = json; (quote = strchr(quote, '\''));)
		*quote = '"';
	struct container_names names = {};
	container_names_from_state(json, strlen(json), ID, &names);
	expect_names(&names, states[_i][1]);
}

START_TEST(kubelets_logs_give_names)
{
	struct container_names names = {}, pod = {};
	ck_assert(!container_names_from_log("api-0_shop_app-" INNER_ID ".log", ID, &names));
	ck_assert(container_names_from_log("api-0_shop_side-car-" ID ".log", ID, &names));
	expect_names(&names, "side-car/api-0/shop");
	ck_assert(!container_names_from_pod("shop_api-0_" UID "0", UID, &pod));
	ck_assert(container_names_from_pod("shop_api-0_" UID, UID, &pod));
	expect_names(&pod, "/api-0/shop");
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, cgroups_give_unit_container_and_pod, 0, ARRAY_SIZE(cgroups));
	tcase_add_loop_test(tests, script_is_never_an_argument, 0, ARRAY_SIZE(commands));
	tcase_add_loop_test(tests, runtimes_state_gives_names, 0, ARRAY_SIZE(states));
	tcase_add_test(tests, kubelets_logs_give_names);
}
