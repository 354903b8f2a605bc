//go:build integration

package integration

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/rig"
)

func TestEveryLinkCanUseTLSAndNoLogShowsASecret(t *testing.T) {
	const password = "password-4711"
	ctx, r, c, other := t.Context(), newRig(t), testbed.NewCertificate(t), testbed.NewCertificate(t)
	plain, secure, controller := r.Address(), r.Address(), r.Address()
	testbed.Must(t, os.WriteFile(r.Path("kafka.pem"), []byte(c.Key+c.Cert), 0o600))
	must(r.KafkaAt(ctx, plain, "controller.quorum.voters=1@"+controller,
		fmt.Sprintf("listeners=PLAINTEXT://%s,SASL_SSL://%s,CONTROLLER://%s", plain, secure, controller),
		fmt.Sprintf("advertised.listeners=PLAINTEXT://%s,SASL_SSL://%s", plain, secure),
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
		"ssl.keystore.type=PEM", "ssl.keystore.location="+r.Path("kafka.pem"), "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512",
		`listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_me="`+password+`";`,
		"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;"))(t)
	kafka := testbed.DialKafka(t, plain)
	kafka.NewTopic("t", 2)
	kafka.Produce("t", []int32{0, 1}, `{"n": 1}`, `{"n": 2}`)
	must(kafka.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: "me", Mechanism: kadm.ScramSha512, Iterations: 4096, Password: password}}))(t)

	etcd := must(r.Etcd(ctx, 1, "--cert-file", c.CertFile, "--key-file", c.KeyFile, "--client-cert-auth", "--trusted-ca-file", c.CertFile))(t)
	root := must(clientv3.New(clientv3.Config{Endpoints: []string{etcd[0].Address}, Logger: zap.NewNop(),
		TLS: must(transport.TLSInfo{CertFile: c.CertFile, KeyFile: c.KeyFile, TrustedCAFile: c.CertFile}.ClientConfig())(t)}))(t)
	defer root.Close()
	for _, name := range []string{"root", "app"} {
		must(root.UserAdd(ctx, name, password))(t)
		must(root.RoleAdd(ctx, name))(t)
		must(root.UserGrantRole(ctx, name, name))(t)
	}
	must(root.RoleGrantPermission(ctx, "app", "/gamay/", clientv3.GetPrefixRangeEnd("/gamay/"), clientv3.PermissionType(clientv3.PermReadWrite)))(t)
	must(root.AuthEnable(ctx))(t)
	cluster := r.NewCluster([]string{etcd[0].Address}, rig.Bucket(must(r.S3(ctx))(t).Address),
		"--etcd-user", "app", "--etcd-password", password, "--etcd-ca", c.CertFile, "--etcd-cert", c.CertFile, "--etcd-key", c.KeyFile)
	testbed.Must(t, cmp.Or(cluster.AddServer(ctx, "--rpc-cert", c.CertFile, "--rpc-key", c.KeyFile),
		cluster.AddBroker(ctx, "--rpc-ca", c.CertFile), cluster.AddBroker(ctx, "--rpc-ca", other.CertFile)))
	admin := r.Admin(cluster.Brokers[0])
	for table, login := range map[string][2]string{"a": {"PLAIN", password}, "b": {"SCRAM-SHA-512", password}, "c": {"SCRAM-SHA-512", password + "x"}} {
		must(admin.SQL(ctx, fmt.Sprintf(`CREATE TABLE %s (n INT) WITH (kafka_brokers = '%s', kafka_topic = 't', kafka_tls = true, kafka_tls_ca = '%s',
			kafka_sasl = '%s', kafka_username = 'me', kafka_password = '%s')`, table, secure, c.Cert, login[0], login[1])))(t)
	}
	testbed.Await(t, admin, "SELECT (SELECT SUM(n) FROM a), (SELECT SUM(n) FROM b)", "3 3")
	testbed.Await(t, admin, `SELECT "table" FROM system.partitions WHERE error LIKE '%SASL_AUTHENTICATION_FAILED%'`, "c")
	if got := testbed.Text(r.Admin(cluster.Brokers[1]).SQL(ctx, "SELECT SUM(n) FROM a")); !strings.Contains(got, "unknown authority") {
		t.Errorf("a broker that does not trust the server gets %s", got)
	}
	for _, p := range append(cluster.Servers, cluster.Brokers...) {
		if log := p.Log(); strings.Contains(log, password) || strings.Contains(log, r.S3Secret) {
			t.Errorf("a log shows a secret:\n%s", log)
		}
	}
	if !strings.Contains(cluster.Servers[0].Log(), "SASL_AUTHENTICATION_FAILED") {
		t.Error("the server's log does not tell of the wrong password")
	}
}
