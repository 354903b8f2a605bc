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
		kfake.DefaultNumPartitions(devKafkaPartitions),
	)
	if err != nil {
		return fmt.Errorf("start the development Kafka: %w", err)
	}
	// kfake's own creation on first use needs the client to ask for it, and is forgotten in a crash.
	kafka.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.SleepControl(func() {
			for _, t := range request.(*kmsg.MetadataRequest).Topics {
				if t.Topic != nil {
					_ = kafka.CreateTopic(*t.Topic, devKafkaPartitions, nil) // it usually exists
				}
			}
		})
		return nil, nil, false
	})
	n.OnStop(kafka.Close)
	n.KafkaAddress = kafka.ListenAddrs()[0]
	return nil
}
