//! The ports that a pod holds on its node.

use std::fmt;

use compact_str::CompactString;
use serde::Deserialize;

use crate::objects::{FieldError, Pod, parse};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPort {
    port: u16,
    protocol: CompactString,
    /// `None` stands for every address of the node.
    address: Option<CompactString>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PortJson {
    container_port: Option<u16>,
    host_port: Option<u16>,
    protocol: Option<CompactString>,
    #[serde(rename = "hostIP")]
    host_ip: Option<CompactString>,
}

impl HostPort {
    /// An ordinary init container has ended before the pod runs, so its ports do not count.
    pub(super) fn all_of(pod: &Pod) -> Result<Vec<Self>, FieldError> {
        let sidecars = pod.init_containers.iter().filter(|init| init.is_sidecar);
        let mut all = Vec::new();
        for json in pod
            .containers
            .iter()
            .chain(sidecars)
            .filter_map(|container| container.ports.as_deref())
        {
            if !pod.host_network && !json.get().contains("hostPort") {
                continue;
            }
            let ports: Vec<PortJson> =
                parse(json.get()).map_err(|error| FieldError::new("ports", error.to_string()))?;
            for PortJson {
                container_port,
                host_port,
                protocol,
                host_ip,
            } in ports
            {
                let port = match host_port {
                    Some(port @ 1..) => Some(port),
                    _ if pod.host_network => container_port,
                    _ => None,
                };
                all.extend(port.map(|port| Self {
                    port,
                    protocol: protocol.filter(|protocol| !protocol.is_empty()).unwrap_or("TCP".into()),
                    address: host_ip.filter(|address| !address.is_empty() && address != "0.0.0.0"),
                }));
            }
        }
        Ok(all)
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        (self.port, &self.protocol) == (other.port, &other.protocol)
            && (self.address.is_none() || other.address.is_none() || self.address == other.address)
    }
}

impl fmt::Display for HostPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.port, self.protocol.escape_debug())
    }
}
