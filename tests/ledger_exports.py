"""One invented history of outages, written out as each real source would publish it."""

import csv
import io
import json
import random
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

FIRST, DAYS, UNITS = datetime(2025, 3, 1), 60, 40
LAST = FIRST + timedelta(days=DAYS)
WINDOW = f"--units {UNITS} --start 2025-03-01 --end 2025-04-30"
HOUR = timedelta(hours=1)


class Outage(NamedTuple):
    unit: int
    start: datetime
    end: datetime

    @property
    def node(self):
        return f"gpu-{self.unit:03}"

    @property
    def seconds(self):
        return int((self.end - self.start).total_seconds())


def history(seed=0):
    """Outages on a half-hour grid that never touch, and that all end inside the window."""
    rng, found = random.Random(seed), []
    for unit in range(UNITS):
        now = FIRST
        while (start := now + HOUR * rng.randint(4, 2400) / 2) < LAST - 48 * HOUR:
            now = start + HOUR * rng.randint(1, 70) / 2
            found.append(Outage(unit, start, now))
    return sorted(found, key=lambda outage: outage.start)


def answer(outages):
    """Failures, up hours and MTTR."""
    down = sum(outage.seconds for outage in outages) / 3600
    return len(outages), UNITS * DAYS * 24 - down, down / len(outages)


def epoch(moment):
    return int(moment.replace(tzinfo=UTC).timestamp())


def iso(moment):
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def table(header, rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows([header.split(","), *rows] if header else rows)
    return buffer.getvalue()


def changes(outages):
    """Each moment at which a unit went down or came up, in order of time."""
    both = [(t, o, down) for o in outages for t, down in ((o.start, True), (o.end, False))]
    return sorted(both)


def up_spans(outages):
    """Each unit's times in service, and whether each ended in a failure."""
    for unit in range(UNITS):
        now = FIRST
        for outage in (o for o in outages if o.unit == unit):
            yield unit, now, outage.start, True
            now = outage.end
        yield unit, now, LAST, False


def lanl(outages):
    def us(moment):
        return f"{moment.month}/{moment.day}/{moment.year} {moment.hour}:{moment:%M}"

    header = (
        "System,machine type,nodes,procstot,procsinnode,nodenum,nodenumz,node install,node prod,"
        "node decom,fru type,mem,cputype,memtype,num intercon,purpose,Prob Started,Prob Fixed,"
        "Down Time,Facilities,Hardware,Human Error,Network,Undetermined,Software,Same Event"
    )
    fixed = ["5-Apr", "5-Jun", "current", "part", 80, 1, 1, 0, "compute"]
    rows = [
        [
            2 + o.unit // 20,
            "cluster",
            20,
            80,
            4,
            o.unit % 20 + o.unit // 20,
            o.unit % 20,
            *fixed,
            us(o.start),
            us(o.end),
            o.seconds // 60,
            "",
            "Memory Dimm",
            "",
            "",
            "",
            "",
            "No",
        ]
        for o in outages
    ]
    return table(header, rows)


def failure_trace_archive(outages):
    spans = [(unit, 1, a, b) for unit, a, b, _ in up_spans(outages)]
    spans += [(o.unit, 0, o.start, o.end) for o in outages]
    header = (
        "# event_id component_id node_id platform_id node_name event_type event_start_time "
        "event_stop_time event_end_reason\n"
    )
    return header + "".join(
        f'{n:6}\t0\t{unit:6}\t2\t"host{unit}"\t{kind}\t\t{epoch(a)}.00\t\t{epoch(b)}.00\tNULL\n'
        for n, (unit, kind, a, b) in enumerate(sorted(spans))
    )


def google_machine_events(outages):
    rows = [[0, 5000 + unit, 0, "HofLGz+Or/8=", 0.5, 0.2493] for unit in range(UNITS)]
    for moment, outage, down in changes(outages):
        micros = (epoch(moment) - epoch(FIRST)) * 10**6
        rows.append([micros, 5000 + outage.unit, int(down), "HofLGz+Or/8=", 0.5, 0.2493])
        rows.append([micros + 5, 5000 + outage.unit, 2, "HofLGz+Or/8=", "", ""])
    return table("", rows)


def titan(outages):
    rows = [
        [
            f"03201171{n:05}",
            f"c{unit // 4}-0c1s4n{unit % 4}",
            a,
            b,
            int((b - a).total_seconds()),
            str(failed).upper(),
            ["DBE", "OTB"][n % 2] * failed,
        ]
        for n, (unit, a, b, failed) in enumerate(up_spans(outages))
    ]
    return table("SN,location,insert,remove,duration,out,event", rows)


def open_science_grid(outages):
    def entry(kind, name, start, end):
        times = {"CreatedTime": start - 5 * HOUR, "StartTime": start, "EndTime": end}
        return {
            "Class": kind,
            "ID": epoch(start),
            "Description": "Power failure" if kind == "UNSCHEDULED" else "Kernel upgrade",
            "Severity": "Outage",
            **{key: f"{t - 6 * HOUR:%b %d, %Y %H:%M} -0600" for key, t in times.items()},
            "ResourceName": name,
            "Services": ["CE", "Squid"],
        }

    entries = [entry("UNSCHEDULED", o.node, o.start, o.end) for o in outages]
    return json.dumps([*entries, entry("SCHEDULED", "gpu-000", FIRST + HOUR, FIRST + HOUR)])


def zabbix(outages):
    def age(seconds):
        parts = {"d": seconds // 86400, "h": seconds // 3600 % 24, "m": seconds // 60 % 60}
        return " ".join(f"{n}{unit}" for unit, n in parts.items() if n)

    rows = [
        [
            "High",
            f"{o.start:%F %I:%M:%S %p}",
            f"{o.end:%F %I:%M:%S %p}",
            "RESOLVED",
            o.node,
            "Unavailable by ICMP ping",
            age(o.seconds),
            "No",
            "Actions (1)",
            "class: network",
        ]
        for o in reversed(outages)
    ]
    header = "Severity,Time,Recovery time,Status,Host,Problem,Duration,Ack,Actions,Tags"
    return table(header, rows, quoting=csv.QUOTE_ALL)


def servicenow(outages):
    header = (
        "number,incident_state,active,reopen_count,made_sla,opened_by,opened_at,sys_created_at,"
        "sys_updated_at,contact_type,location,category,subcategory,cmdb_ci,priority,resolved_by,"
        "resolved_at,closed_at"
    )
    rows = [
        [
            f"INC{n:07}",
            "Closed",
            "false",
            0,
            "true",
            "Opened by 8",
            *(f"{t:%d/%m/%Y %H:%M}" for t in (o.start, o.start + HOUR / 6, o.end + 120 * HOUR)),
            "Phone",
            f"Location {n % 3}",
            "Hardware",
            "Memory",
            node,
            "3 - Moderate",
            "?",
            *(f"{t:%d/%m/%Y %H:%M}" for t in (o.end, o.end + 120 * HOUR)),
        ]
        for n, o in enumerate(outages)
        for node in ([o.node] if n else [o.node, "?"])
    ]
    return table(header, rows)


def servicenow_outages(outages):
    records = [
        {
            "cmdb_ci": {"link": f"https://example.com/api/{o.unit}", "value": f"{o.unit:032x}"},
            "type": "outage",
            "begin": str(o.start),
            "end": str(o.end),
            "duration": str(datetime(1970, 1, 1) + (o.end - o.start)),
            "sys_created_on": str(o.start + HOUR),
        }
        for o in outages
    ]
    return json.dumps({"result": records})


def kubernetes_items(outages):
    def event(kind, name, reason, moment):
        message = f"Node {name} status is now: {reason}" if kind == "Node" else "Node is not ready"
        return {
            "apiVersion": "v1",
            "count": 1,
            "eventTime": None,
            "firstTimestamp": iso(moment),
            "lastTimestamp": iso(moment),
            "involvedObject": {"kind": kind, "name": name, "uid": name},
            "kind": "Event",
            "message": message,
            "metadata": {"name": f"{name}.17", "creationTimestamp": iso(moment + HOUR / 60)},
            "reason": reason,
            "source": {"component": "kubelet", "host": name},
            "type": "Normal",
        }

    for moment, outage, down in changes(outages):
        yield event("Node", outage.node, "NodeNotReady" if down else "NodeReady", moment)
        if down:
            yield event("Pod", f"trainer-{outage.unit}", "NodeNotReady", moment)
            yield event("Node", outage.node, "NodeNotReady", outage.end - HOUR / 60)
            yield event("Node", outage.node, "NodeHasSufficientMemory", outage.end - HOUR / 60)


def kubernetes_json(outages):
    items = list(kubernetes_items(outages))
    return json.dumps(
        {"apiVersion": "v1", "items": items, "kind": "List", "metadata": {}}, indent=4
    )


def kubernetes_watch(outages):
    """The newer API, as `--watch` prints it: one object after another."""
    renamed = {"involvedObject": "regarding", "message": "note", "count": "deprecatedCount"}
    renamed |= {"firstTimestamp": "deprecatedFirstTimestamp"}
    renamed |= {"lastTimestamp": "deprecatedLastTimestamp"}
    return "\n".join(
        json.dumps({renamed.get(key, key): value for key, value in item.items()}, indent=4)
        for item in kubernetes_items(outages)
    )


def kubernetes_rows(outages):
    for item in kubernetes_items(outages):
        target = item["involvedObject"]
        name = f"{target['kind'].lower()}/{target['name']}"
        yield [item["lastTimestamp"], item["type"], item["reason"], name, item["message"]]


def kubernetes_csv(outages):
    return table("timestamp,type,reason,object,message", kubernetes_rows(outages))


def kubernetes_table(outages):
    rows = [["LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"], *kubernetes_rows(outages)]
    return "".join(f"{a:23}{b:9}{c:26}{d:18}{e}\n" for a, b, c, d, e in rows)


def nvsentinel(outages):
    def event(outage, moment, gpu, **flags):
        fields = {
            "agent": "gpu-health-monitor",
            "componentClass": "GPU",
            "checkName": "GpuMemWatch",
            "entitiesImpacted": [{"entityType": "GPU", "entityValue": gpu}] if gpu else [],
            "generatedTimestamp": iso(moment),
            "nodeName": outage.node,
        }
        return json.dumps({"createdAt": iso(moment + HOUR), "healthEvent": fields | flags}) + "\n"

    return "".join(
        event(o, o.start - HOUR, "3", errorCode=["13"])
        + event(o, o.start, "3", isFatal=True, errorCode=["79", "48"])
        + event(o, o.start + HOUR / 4, "5", isHealthy=True)
        + event(o, o.end, "3" if n % 2 else "", isHealthy=True)
        for n, o in enumerate(outages)
    )


def samples(outages, unit):
    own = [(epoch(o.start), epoch(o.end)) for o in outages if o.unit == unit]
    times = range(epoch(FIRST), epoch(LAST) + 1, 1800)
    return [(time, not any(a <= time < b for a, b in own)) for time in times]


def matrix(series):
    result = [{"metric": labels, "values": values} for labels, values in series]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


def prometheus_up(outages):
    return matrix(
        (
            {"__name__": "up", "job": "node", "instance": f"gpu-{unit:03}:9100"},
            [[time, str(int(up))] for time, up in samples(outages, unit)],
        )
        for unit in range(UNITS)
    )


def prometheus_conditions(outages):
    labels = {"__name__": "kube_node_status_condition", "instance": "10.0.0.1:8080"}
    return matrix(
        (
            labels | {"node": f"gpu-{unit:03}", "condition": condition, "status": status},
            [[time, str(int(up == when_up))] for time, up in samples(outages, unit)],
        )
        for unit in range(UNITS)
        for condition, status, when_up in (
            ("Ready", "true", True),
            ("Ready", "unknown", False),
            ("DiskPressure", "true", None),
        )
    )


def slurmctld_messages(outages):
    ways = [
        ("error: Nodes {} not responding, setting DOWN", "node {} returned to service"),
        ("update_node: node {} state set to DRAINING", "update_node: node {} state set to IDLE"),
        ("drain_nodes: node {} state set to DRAIN", "update_node: node {} state set to IDLE*"),
        (
            "validate_node_specs: Node {} unexpectedly rebooted boot_time=1 last response=0",
            "node_did_resp: node {} returned to service",
        ),
        (
            "error: Setting node {} state to INVAL with reason:Low RealMemory",
            "node {} returned to service",
        ),
    ]
    lines = [(FIRST, "slurmctld version 22.05.8 started on cluster alder")]
    for o in outages:
        down, up = ways[o.unit % len(ways)]
        lines += [
            (o.start - HOUR / 12, f"error: Nodes {o.node} not responding"),
            (o.start, down.format(o.node)),
            (o.start + HOUR / 12, f"Killing JobId=30 on failed node {o.node}"),
            (o.start + HOUR / 6, f"Node {o.node} now responding"),
            (o.end, up.format(o.node)),
        ]
    return [*sorted(lines), (LAST, "sched: Allocate JobId=31 NodeList=gpu-[001-004] #CPUs=8")]


def slurmctld(outages):
    return "".join(f"[{t:%FT%T}.000] {text}\n" for t, text in slurmctld_messages(outages))


def slurmctld_journal(outages):
    lines = slurmctld_messages(outages)
    return "".join(f"{t + HOUR:%FT%T}+0100 head slurmctld[912]: {text}\n" for t, text in lines)


def sacctmgr(outages):
    lines = ["Cluster|NodeName|TimeStart|TimeEnd|State|StateRaw|Cluster Nodes|Reason"]
    lines += [f"c||{epoch(FIRST) - 10**7}|Unknown||0|gpu-[000-039]|Cluster Registered TRES"]
    for n, o in enumerate(outages):
        middle = epoch(o.start) + 600
        first = ["DOWN*", "DRAIN", "INVAL", "FAIL", "DRNG", "DOWN~"][n % 6]
        then = ["DRAIN*", "DOWN$", "BOOT^", "DRAIN$", "UNK"][n % 5]
        lines.append(f"c|{o.node}|{middle}|{epoch(o.end)}|{then}|1||fan | psu")
        lines.append(f"c|{o.node}|{epoch(o.start)}|{middle}|{first}|1||fan | psu")
        lines.append(f"c|{o.node}|{epoch(o.end)}|{epoch(o.end) + 60}|IDLE|2||resumed")
    return "\n".join(lines)
