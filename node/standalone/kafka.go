package standalone

import (
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const devKafkaPartitions = 4

func (n *Node) startKafka(address, folder string) error {
	kafka, err := kfake.NewCluster(
		kfake.NumBrokers(1), kfake.DataDir(folder),
		kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, address) }),
		kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(devKafkaPartitions),
	)
	if err != nil {
		return fmt.Errorf("start the development Kafka: %w", err)
	}
	// Most clients do not ask for a missing topic to be created, so ask for them.
	kafka.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		request.(*kmsg.MetadataRequest).AllowAutoTopicCreation = true
		return nil, nil, false
	})
	n.OnStop(kafka.Close)
	n.KafkaAddress = kafka.ListenAddrs()[0]
	return nil
}
