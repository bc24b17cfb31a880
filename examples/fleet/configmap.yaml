apiVersion: v1
kind: ConfigMap
metadata:
  name: xdpp
  namespace: kube-system
data:
  node.xdpp: |
    # Put the nodes, the control plane and your own addresses in `cluster`.
    set cluster = { 192.0.2.0/24, 2001:db8:a::/48 }
    set blocked = file "blocked.txt" min 1

    rule cluster:   pass if src in cluster
    rule blocklist: drop if src in blocked
    rule pings:     drop if icmp.type == echo-request or icmp6.type == echo-request over 100/s
    default pass

    # A change that breaks this is refused on every node, and the last good policy stays on.
    assert "the cluster can always reach its nodes": pass if src in cluster and tcp
  blocked.txt: |
    198.51.100.1
    2001:db8:bad::/48
