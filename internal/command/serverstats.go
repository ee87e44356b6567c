package command

import (
	"os"
	"runtime"
	"strconv"
	"time"

	"latlng/internal/config"
	"latlng/internal/engine"
	"latlng/resp"
)

// The dialects that the server speaks, for clients that choose features by version.
const (
	tile38Version = "1.37.0"
	redisVersion  = "7.0.0"
)

// serverStats is one reading of the server, which SERVER and INFO show under Tile38's names.
type serverStats struct {
	service  *Service
	settings *config.Config
	data     engine.Stats
	clients  resp.Stats
	memory   runtime.MemStats
	threads  int
	commands int64
	jobs     int // unresolved
}

func readServerStats(x *call) *serverStats {
	s := x.service
	v := &serverStats{service: s, settings: s.settings.Current(), data: x.db.Stats(), clients: s.server.Stats()}
	runtime.ReadMemStats(&v.memory)
	v.threads, _ = runtime.ThreadCreateProfile(nil)
	for i := range s.counters {
		v.commands += s.counters[i].calls.Load()
	}
	if outbox := s.engine.Outbox(); outbox != nil {
		for _, lane := range outbox.Stats().Lanes {
			v.jobs += lane.Pending + lane.Leased
		}
	}
	return v
}

func (v *serverStats) logged() bool { return v.settings.Storage != config.StorageMemory }

// shared are the figures that SERVER shows bare, and SERVER EXT after a prefix.
func (v *serverStats) shared(prefix string) []stat {
	stats := []stat{
		textStat("id", v.service.id),
		textStat("version", v.service.version),
		figure("pid", os.Getpid()),
		figure("pointer_size", strconv.IntSize/8),
		figure("http_transport", v.settings.ServesTransports()),
		figure("read_only", v.service.ReadOnly()),
		figure("max_heap_size", v.settings.MaxMemory),
		figure("aof_size", v.data.SnapshotBytes+v.data.LogBytes),
		figure("in_memory_size", v.data.ObjectBytes),
		figure("num_collections", v.data.Collections),
		figure("num_hooks", v.data.Hooks+v.data.Channels),
		figure("num_objects", v.data.Objects),
		figure("num_points", v.data.Points),
		figure("num_strings", v.data.Strings),
	}
	for i := range stats {
		stats[i].name = prefix + stats[i].name
	}
	return stats
}

func (v *serverStats) heapPerPoint() uint64 {
	if v.data.Points == 0 {
		return 0
	}
	return v.memory.HeapAlloc / uint64(v.data.Points)
}

func (v *serverStats) basic() []stat {
	return append(v.shared(""),
		figure("avg_item_size", v.heapPerPoint()),
		figure("cpus", runtime.NumCPU()),
		figure("threads", v.threads),
		figure("heap_released", v.memory.HeapReleased),
		figure("heap_size", v.memory.HeapAlloc),
		figure("mem_alloc", v.memory.Alloc),
		figure("pending_events", v.jobs),
	)
}

func (v *serverStats) extended() []stat {
	m, node := &v.memory, v.service.Replication()
	followers := len(node.Followers)
	if !node.Leading {
		followers = 0 // it lists its peers, which follow another
	}
	return append(v.shared("tile38_"),
		textStat("tile38_type", pick(node.Leading, "leader", "follower")),
		figure("tile38_aof_enabled", v.logged()),
		figure("tile38_aof_rewrite_in_progress", v.data.Compacting),
		figure("tile38_aof_last_rewrite_time_sec", int64(v.data.LastCompaction.Seconds())),
		figure("tile38_avg_point_size", v.heapPerPoint()),
		figure("tile38_cluster_enabled", false),
		figure("tile38_connected_clients", v.clients.Connections),
		figure("tile38_connected_slaves", followers),
		figure("tile38_expired_keys", v.data.ExpiredObjects),
		figure("tile38_total_commands_processed", v.commands),
		figure("tile38_total_connections_received", v.clients.Accepted),
		figure("tile38_total_messages_sent", v.service.channels.Published()),
		figure("tile38_uptime_in_seconds", time.Since(v.service.started).Seconds()),

		textStat("go_version", runtime.Version()),
		figure("go_goroutines", runtime.NumGoroutine()),
		figure("go_threads", v.threads),
		figure("sys_cpus", runtime.NumCPU()),
		figure("alloc_bytes", m.Alloc),
		figure("alloc_bytes_total", m.TotalAlloc),
		figure("buck_hash_sys_bytes", m.BuckHashSys),
		figure("frees_total", m.Frees),
		figure("gc_cpu_fraction", m.GCCPUFraction),
		figure("gc_sys_bytes", m.GCSys),
		figure("heap_alloc_bytes", m.HeapAlloc),
		figure("heap_idle_bytes", m.HeapIdle),
		figure("heap_inuse_bytes", m.HeapInuse),
		figure("heap_objects", m.HeapObjects),
		figure("heap_released_bytes", m.HeapReleased),
		figure("heap_sys_bytes", m.HeapSys),
		figure("last_gc_time_seconds", float64(m.LastGC)/1e9),
		figure("lookups_total", m.Lookups),
		figure("mallocs_total", m.Mallocs),
		figure("mcache_inuse_bytes", m.MCacheInuse),
		figure("mcache_sys_bytes", m.MCacheSys),
		figure("mspan_inuse_bytes", m.MSpanInuse),
		figure("mspan_sys_bytes", m.MSpanSys),
		figure("next_gc_bytes", m.NextGC),
		figure("other_sys_bytes", m.OtherSys),
		figure("stack_inuse_bytes", m.StackInuse),
		figure("stack_sys_bytes", m.StackSys),
		figure("sys_bytes", m.Sys),
	)
}

// sections say nothing of collections or hooks, because confined users see them too: clients ask as they connect.
func (v *serverStats) sections() []infoSection {
	queueFull, diskFull := v.service.engine.Refusing()
	return []infoSection{
		{"Server", []stat{
			textStat("latlng_version", v.service.version),
			textStat("tile38_version", tile38Version),
			textStat("redis_version", redisVersion),
			textStat("redis_mode", "standalone"),
			figure("uptime_in_seconds", int64(time.Since(v.service.started).Seconds())),
		}},
		{"Clients", []stat{figure("connected_clients", v.clients.Connections), figure("maxclients", v.settings.MaxConnections)}},
		{"Memory", []stat{figure("used_memory", v.memory.HeapAlloc), figure("maxmemory", v.settings.MaxMemory)}},
		{"Persistence", []stat{
			bitStat("aof_enabled", v.logged()),
			bitStat("aof_rewrite_in_progress", v.data.Compacting),
			figure("aof_last_rewrite_time_sec", int64(v.data.LastCompaction.Seconds())),
			bitStat("writes_refused_queue_full", queueFull),
			bitStat("writes_refused_disk_full", diskFull),
		}},
		{"Stats", []stat{
			figure("total_connections_received", v.clients.Accepted),
			figure("rejected_connections", v.clients.Refused),
			figure("total_commands_processed", v.commands),
			figure("total_messages_sent", v.service.channels.Published()),
			figure("expired_keys", v.data.ExpiredObjects),
		}},
		{"Replication", replicationStats(v.service.Replication())},
		{"CPU", cpuStats()},
		{"Cluster", []stat{bitStat("cluster_enabled", false)}},
	}
}
