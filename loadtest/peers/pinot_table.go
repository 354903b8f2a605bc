package peers

import (
	"context"
	"fmt"

	"github.com/valyala/fasthttp"

	"github.com/gamaydb/gamay/calendar"
)

type object = map[string]any

// pinotTable is a real-time table that reads the topic.
type pinotTable struct {
	name, kafka string
	// rows is how many the topic holds, and segmentRows how many go into a segment.
	rows, segmentRows int64
}

// segmentRows gives each partition a segment for each hour. Longer ones leave more rows to scan at
// the ends of a window, and shorter ones more segments to visit in a day.
func segmentRows(dayRows int64) int64 { return max(dayRows/partitions/24, 10_000) }

func (t *pinotTable) schema() object {
	field := func(name, dataType string) object { return object{"name": name, "dataType": dataType} }
	return object{
		"schemaName": t.name,
		"dimensionFieldSpecs": []object{field("customer_id", "STRING"), field("service", "STRING"), field("endpoint", "STRING"),
			field("status_code", "INT"), field("trace_id", "STRING"), field("ts_minute", "LONG"), field("ts_hour", "LONG")},
		"metricFieldSpecs":   []object{field("latency_ms", "DOUBLE"), field("bytes", "LONG"), field("failed", "INT")},
		"dateTimeFieldSpecs": []object{{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}},
	}
}

// starTrees serve the segments that lie wholly inside a window: there Pinot drops the filter on
// the time, provided that the column has a dictionary.
func starTrees() []object {
	tree := func(leafRecords int, dimensions []string, metrics ...string) object {
		dimensions = append([]string{"customer_id"}, dimensions...)
		return object{"dimensionsSplitOrder": dimensions, "skipStarNodeCreationForDimensions": dimensions,
			"functionColumnPairs": append(metrics, "COUNT__*"), "maxLeafRecords": leafRecords}
	}
	return []object{
		tree(1, []string{"ts_hour"}, "SUM__latency_ms", "SUM__bytes", "SUM__failed"),
		tree(10_000, []string{"service", "endpoint"}, "SUM__latency_ms", "PERCENTILETDIGEST__latency_ms"),
		tree(100, []string{"service", "status_code"}),
	}
}

func (t *pinotTable) config(consumerFactory string) object {
	derive := func(name, function string) object { return object{"columnName": name, "transformFunction": function} }
	return object{
		"tableName": t.name, "tableType": "REALTIME", "tenants": object{}, "metadata": object{},
		"segmentsConfig": object{"schemaName": t.name, "timeColumnName": "ts", "replication": "1", "replicasPerPartition": "1"},
		"routing":        object{"segmentPrunerTypes": []string{"time", "partition"}},
		"ingestionConfig": object{"transformConfigs": []object{
			derive("ts_minute", fmt.Sprintf("round(ts, %d)", calendar.Minute)),
			derive("ts_hour", fmt.Sprintf("round(ts, %d)", calendar.Hour)),
			// An inverted index serves a test for equality, but not one for a range.
			derive("failed", "floor(status_code / 500)"),
		}},
		"tableIndexConfig": object{
			"loadMode":               "MMAP",
			"sortedColumn":           []string{"customer_id"},
			"invertedIndexColumns":   []string{"service", "failed"},
			"noDictionaryColumns":    []string{"trace_id", "latency_ms", "bytes"},
			"starTreeIndexConfigs":   starTrees(),
			"segmentPartitionConfig": object{"columnPartitionMap": object{"customer_id": object{"functionName": "Murmur", "numPartitions": partitions}}},
			"streamConfigs": object{
				"streamType":                                   "kafka",
				"stream.kafka.broker.list":                     t.kafka,
				"stream.kafka.topic.name":                      Table,
				"stream.kafka.consumer.type":                   "lowlevel",
				"stream.kafka.consumer.factory.class.name":     consumerFactory,
				"stream.kafka.consumer.prop.auto.offset.reset": "smallest",
				"stream.kafka.decoder.class.name":              "org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder",
				// Pinot shares this among the partitions of a server.
				"realtime.segment.flush.threshold.rows": fmt.Sprint(t.segmentRows * partitions),
				"realtime.segment.flush.threshold.time": "24h",
			},
		},
	}
}

// consume creates the table, and returns when all the topic's rows are in committed segments.
func (p *pinotCluster) consume(ctx context.Context, t pinotTable) error {
	if err := p.call(fasthttp.MethodPost, p.controller+"/schemas", t.schema(), nil); err != nil {
		return err
	}
	if err := p.call(fasthttp.MethodPost, p.controller+"/tables", t.config(p.consumerFactory), nil); err != nil {
		return err
	}
	paused := false
	return p.await(ctx, func() (string, bool, error) {
		a, err := p.ask("SELECT COUNT(*) FROM "+t.name, "", true)
		if err != nil && len(a.Exceptions) > 0 {
			return a.Exceptions[0].Message, false, nil // as while the broker learns of the table or of a segment
		} else if err == nil && a.TotalDocs > t.rows {
			err = fmt.Errorf("the table has %d rows, and the topic %d", a.TotalDocs, t.rows)
		} else if err == nil && a.TotalDocs == t.rows && !paused {
			// Pausing commits the consuming segments, and opens no new ones.
			paused, err = true, p.call(fasthttp.MethodPost, p.controller+"/tables/"+t.name+"/pauseConsumption", nil, nil)
		}
		state := fmt.Sprintf("%d of %d rows, %d segments still consuming", a.TotalDocs, t.rows, a.NumConsumingSegmentsQueried)
		return state, a.TotalDocs == t.rows && a.NumConsumingSegmentsQueried == 0, err
	})
}

// drop deletes a table.
func (p *pinotCluster) drop(table string) error {
	return p.call(fasthttp.MethodDelete, p.controller+"/tables/"+table+"?retention=0d", nil, nil)
}
