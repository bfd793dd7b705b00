// Partial sums. Each workgroup owns a slot, so there are no atomics and the order is fixed.
// A kernel provides `room`, a workgroup array with a vec4 for each thread.

#import shared/job

@group(1) @binding(2) var<storage, read_write> partials: array<vec4f>;

// A header is (loss, weight, rows % COUNT_BASE, rows / COUNT_BASE), so counts stay exact.
const COUNT_BASE = 4096.0;
// The values that one thread adds in the last stage of a sum.
const TEAM_FAN = 8u;

fn add_partial(slot: u32, at: u32, value: vec4f) {
    let index = slot * job.slot_width + at;
    var sum = value;
    if slot < job.used_slots {
        sum += partials[index];
    }
    partials[index] = sum;
}

fn with_rows(header: vec4f, rows: f32) -> vec4f {
    let low = header.z + rows;
    let carry = floor(low * (1.0 / COUNT_BASE));
    return vec4f(header.xy, low - carry * COUNT_BASE, header.w + carry);
}

fn add_header(slot: u32, at: u32, loss: f32, weight: f32, rows: f32) {
    let index = slot * job.slot_width + at;
    var header = vec4f(loss, weight, 0.0, 0.0);
    if slot < job.used_slots {
        header += partials[index];
    } else {
        // A slot that still holds an earlier pass's sums then spoils the count.
        header.z = f32(job.stamp);
    }
    partials[index] = with_rows(header, rows);
}

// The threads form `teams` teams of `lanes` neighbours. Returns, to the first team, the sum of
// each lane's values over all the teams. Every thread must call it.
fn sum_over_teams(value: vec4f, thread: u32, lanes: u32, teams: u32) -> vec4f {
    if teams == 1u {
        return value;
    }
    var sum = value;
    room[thread] = value;
    workgroupBarrier();
    if teams > TEAM_FAN {
        if thread < TEAM_FAN * lanes {
            for (var i = thread + TEAM_FAN * lanes; i < teams * lanes; i += TEAM_FAN * lanes) {
                sum += room[i];
            }
            room[thread] = sum;
        }
        workgroupBarrier();
    }
    if thread < lanes {
        for (var team = 1u; team < min(teams, TEAM_FAN); team++) {
            sum += room[thread + team * lanes];
        }
    }
    workgroupBarrier();
    return sum;
}
